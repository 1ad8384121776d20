//! How a request ended, by what its gateway means by a status and its flags.

use super::columns::Columns;
use super::dialect::Dialect;
use super::field::{Fault, Field, Values, is_missing};
use super::number::digits;
use crate::model::Outcome;

/// A reply that had been flowing for this long when it was cut off was a watch or a download, and not a wait.
const STREAM_SECONDS: f64 = 5.0;

/// Why a line that was read is no attempt at a route's backend.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LeftOut {
    Stream,
    NoRequest,
    Local,
    Mirrored,
    NoRoute,
    Ignored,
}

impl LeftOut {
    /// To follow a number of lines.
    pub fn in_words(self) -> &'static str {
        match self {
            Self::Stream => "of websockets, streams or TCP",
            Self::NoRequest => "of connections that sent no request",
            Self::Local => "that the gateway answered itself",
            Self::Mirrored => "of mirrored requests",
            Self::NoRoute => "that name no route",
            Self::Ignored => "of ignored routes or a sidecar's inbound side",
        }
    }
}

/// `None` where the log has no status, or one that means nothing to us.
type Ending = Result<Option<Outcome>, LeftOut>;

pub struct Exchange<'a> {
    pub dialect: Dialect,
    pub columns: &'a Columns,
    pub values: &'a Values<'a>,
    /// From the start of the backend's reply to the request's end.
    pub replying_seconds: Option<f64>,
    /// Whether any line so far has named a backend. Until one does, nginx may be the site's own server.
    pub has_proxied: bool,
}

impl Exchange<'_> {
    pub fn outcome(&self) -> Result<Ending, Fault> {
        if !self.columns.has_status() {
            return Ok(Ok(None));
        }
        let by_status = self.by_status()?;
        Ok(if self.has_no_request() { Err(self.connection()) } else { self.refine(by_status) })
    }

    fn by_status(&self) -> Result<Option<Outcome>, Fault> {
        if !self.columns.has(Field::Status) {
            let status = Some(self.values[Field::GrpcStatus]).filter(|status| !status.is_empty());
            return status.map(Outcome::of_grpc).ok_or(Fault::Value(Field::GrpcStatus));
        }
        let status = self.values[Field::Status];
        Ok(match status.strip_suffix(b".0").unwrap_or(status) {
            // No status was sent. The flags may say why.
            b"-" | b"-1" | b"0" => Some(Outcome::Abandoned),
            b"460" if self.dialect == Dialect::Alb => Some(Outcome::Abandoned),
            code @ ([_, b'0'..=b'9', b'0'..=b'9'] | [_, b'x' | b'X', b'x' | b'X']) => Outcome::of_http(code),
            code if digits(code).is_some() => None,
            name => Some(Outcome::of_grpc(name).ok_or(Fault::Value(Field::Status))?),
        })
    }

    fn has_no_request(&self) -> bool {
        let (path, status) = (self.values[Field::Path], self.values[Field::Status]);
        let is_absent = self.columns.has(Field::Path) && (is_missing(path) || path.starts_with(b"- "));
        // A log may lack the path for reasons of its own, so the status must agree.
        path.starts_with(b"<BADREQ>") || (is_absent && matches!(status, b"-" | b"0" | b"000" | b"400" | b"408"))
    }

    /// What a connection with no request was.
    fn connection(&self) -> LeftOut {
        if is_missing(self.values[Field::UpstreamAddress]) { LeftOut::NoRequest } else { LeftOut::Stream }
    }

    fn refine(&self, by_status: Option<Outcome>) -> Ending {
        let Some(by_status) = by_status else { return Ok(None) };
        let status = self.values[Field::Status];
        let outcome = match self.dialect {
            _ if by_status == Outcome::Ignored => return Err(LeftOut::Stream),
            _ if by_status == Outcome::Abandoned && self.is_upgrade() => return Err(LeftOut::Stream),
            Dialect::Envoy => self.of_envoy(by_status)?,
            Dialect::Haproxy => self.of_haproxy(by_status)?,
            // It logs 499 for a client that left, and no status once a connection is handed over.
            Dialect::Traefik if matches!(status, b"0" | b"-") => return Err(LeftOut::Stream),
            // No handler took it.
            Dialect::Caddy if self.values[Field::Details] == b"NOP" => return Err(LeftOut::Local),
            // Its own codes for a connection that a rule closed, and for a bad header or certificate.
            Dialect::Nginx | Dialect::IngressNginx if matches!(status, b"444" | b"494" | b"495" | b"496" | b"497") => {
                return Err(LeftOut::Local);
            }
            _ => by_status,
        };
        // What the gateway refuses by itself, such as a limit's 429, is demand that goes unserved, so that counts.
        let is_own_work = self.dialect == Dialect::Nginx && !self.has_proxied && outcome == Outcome::Success;
        if (outcome.is_success() || status == b"408") && self.reached_no_backend() && !is_own_work {
            return Err(LeftOut::Local);
        }
        Ok(if outcome == Outcome::Success { self.by_grpc_status() } else { Some(outcome) })
    }

    fn is_upgrade(&self) -> bool {
        self.values[Field::Upgrade].eq_ignore_ascii_case(b"websocket")
    }

    pub fn reached_no_backend(&self) -> bool {
        let mut logged =
            [Field::UpstreamAddress, Field::UpstreamStatus].into_iter().filter(|&one| self.columns.has(one));
        self.dialect != Dialect::Other && logged.clone().count() > 0 && logged.all(|one| is_missing(self.values[one]))
    }

    /// For a request that the client's leaving, or an idle timeout, cut off.
    fn unless_streaming(&self, by_status: Outcome, outcome: Outcome) -> Result<Outcome, LeftOut> {
        let is_stream = by_status == Outcome::Success && self.replying_seconds >= Some(STREAM_SECONDS);
        if is_stream { Err(LeftOut::Stream) } else { Ok(outcome) }
    }

    /// The flags come first, since to a gRPC client Envoy says 200 even in its own errors.
    fn of_envoy(&self, by_status: Outcome) -> Result<Outcome, LeftOut> {
        let (flags, details) = (self.values[Field::Flags], self.values[Field::Details]);
        if is_mirrored(self.values[Field::Host]) {
            return Err(LeftOut::Mirrored);
        }
        let has = |wanted: &str| {
            !is_missing(flags)
                && flags.split(|&byte| byte == b',').any(|flag| wanted.split(' ').any(|one| one.as_bytes() == flag))
        };
        // The service that checks access is down, so no request gets through.
        if details.starts_with(b"ext_authz_error") {
            return Ok(Outcome::Failed);
        }
        let own_replies = ["rbac_access_denied", "jwt_authn_access_denied", "direct_response", "cors_response"];
        let is_own = || has("UAEX NR RFCF DPE IH") || own_replies.iter().any(|own| details.starts_with(own.as_bytes()));
        Ok(match by_status {
            // A client may reset a call once it has the answer.
            Outcome::Success if has("DC DR") && self.grpc_status() == Some(Outcome::Success) => by_status,
            _ if has("DC DR") => self.unless_streaming(by_status, Outcome::Abandoned)?,
            _ if has("UT SI DT UMSDR") => self.unless_streaming(by_status, Outcome::TimedOut)?,
            Outcome::Success | Outcome::ClientError | Outcome::Abandoned if is_own() => return Err(LeftOut::Local),
            Outcome::Success if has("UC UR LR") => self.unless_streaming(by_status, Outcome::Failed)?,
            Outcome::Success if has("UH UF UO URX NC RL RLSE UPE OM DF DO UDO NFCF FI") => Outcome::Failed,
            // No reply, though the client stayed.
            Outcome::Abandoned if !is_missing(flags) && flags != b"DI" => Outcome::Failed,
            _ => by_status,
        })
    }

    /// The first letter of the termination state says who ended it, in lower case by a timeout, and the second when.
    fn of_haproxy(&self, by_status: Outcome) -> Result<Outcome, LeftOut> {
        Ok(match self.values[Field::Flags] {
            [b'C' | b'c', b'R', ..] => return Err(LeftOut::NoRequest),
            // A tarpit answers 500 unless told otherwise, and is a denial all the same.
            [_, b'T', ..] if self.values[Field::Status] != b"429" => return Err(LeftOut::Local),
            [b'P' | b'L', b'R', ..] if by_status.is_success() => return Err(LeftOut::Local),
            [b'C' | b'c', ..] => self.unless_streaming(by_status, Outcome::Abandoned)?,
            [b's', ..] => self.unless_streaming(by_status, Outcome::TimedOut)?,
            [b'S' | b'R' | b'I' | b'D' | b'K' | b'U', ..] => self.unless_streaming(by_status, Outcome::Failed)?,
            _ => by_status,
        })
    }

    fn grpc_status(&self) -> Option<Outcome> {
        match self.values[Field::GrpcStatus] {
            status if is_missing(status) => None,
            b"OK" => Some(Outcome::Success),
            // Older releases of Envoy log this for any 200 that is not gRPC.
            b"Unknown" | b"2" if self.columns.has(Field::Path) && !self.is_grpc_call() => None,
            status => Outcome::of_grpc(status),
        }
    }

    /// Other frameworks have such paths too, but gRPC is always a POST over HTTP/2.
    fn is_grpc_call(&self) -> bool {
        let (method, protocol) = (self.values[Field::Method], self.values[Field::Protocol]);
        (is_missing(method) || method == b"POST")
            && !protocol.starts_with(b"HTTP/1")
            && has_grpc_path(self.values[Field::Path])
    }

    /// Over HTTP, a gRPC call is a 200 whether it worked or not.
    fn by_grpc_status(&self) -> Option<Outcome> {
        let is_hidden = || self.columns.has(Field::Status) && self.is_grpc_call();
        self.grpc_status().or_else(|| Some(if is_hidden() { Outcome::Unknown } else { Outcome::Success }))
    }
}

/// Envoy adds `-shadow` to a mirrored request's host. A name of one part may end so by itself.
fn is_mirrored(host: &[u8]) -> bool {
    let name = host.split(|&byte| byte == b':').next().unwrap_or_default();
    (host.ends_with(b"-shadow") && name != host) || (name.ends_with(b"-shadow") && name.contains(&b'.'))
}

/// Whether a path, or a request line, is as in `/shop.Cart/Get`.
fn has_grpc_path(request: &[u8]) -> bool {
    let in_line = || {
        let rest = request.strip_prefix(b"POST /")?;
        rest.strip_suffix(b" HTTP/2").or(rest.strip_suffix(b" HTTP/2.0"))
    };
    let Some(path) = request.strip_prefix(b"/").or_else(in_line) else { return false };
    let is_name = |name: &[u8]| {
        name.first().is_some_and(u8::is_ascii_uppercase)
            && name.iter().all(|&byte| byte.is_ascii_alphanumeric() || byte == b'_')
    };
    let mut segments = path.split(|&byte| byte == b'/');
    let (Some(service), Some(method), None) = (segments.next(), segments.next(), segments.next()) else { return false };
    is_name(method) && service.iter().rposition(|&byte| byte == b'.').is_some_and(|dot| is_name(&service[dot + 1..]))
}
