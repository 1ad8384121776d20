//! How a request ended.

use serde::Deserialize;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[serde(try_from = "String")]
pub enum Outcome {
    Success,
    /// A success too. It is kept apart because some gateways file aborts under it.
    ClientError,
    Failed,
    TimedOut,
    Abandoned,
    /// Not a request that queues, such as a websocket.
    Ignored,
    /// The gateway answered it, as when it denies access. It is neither the backend's load nor its goodput.
    Local,
    /// The gateway turned it away, as a rate limit does. It is a failure, and took none of the backend's time.
    Refused,
    /// It ended, but the gateway does not show how.
    Unknown,
}

impl TryFrom<String> for Outcome {
    type Error = String;

    fn try_from(name: String) -> Result<Self, String> {
        Ok(match name.as_str() {
            "success" => Self::Success,
            "client_error" => Self::ClientError,
            "failed" => Self::Failed,
            "timed_out" => Self::TimedOut,
            "abandoned" => Self::Abandoned,
            "ignored" => Self::Ignored,
            "local" => Self::Local,
            "refused" => Self::Refused,
            "unknown" => Self::Unknown,
            _ => {
                return Err(format!(
                    "expected success, client_error, failed, timed_out, abandoned, ignored, local, refused or unknown, \
                     found {name:?}"
                ));
            }
        })
    }
}

/// By code, in lower case and without underscores.
const GRPC_NAMES: [&str; 17] = [
    "ok",
    "cancelled",
    "unknown",
    "invalidargument",
    "deadlineexceeded",
    "notfound",
    "alreadyexists",
    "permissiondenied",
    "resourceexhausted",
    "failedprecondition",
    "aborted",
    "outofrange",
    "unimplemented",
    "internal",
    "unavailable",
    "dataloss",
    "unauthenticated",
];

impl Outcome {
    pub const COUNT: usize = 9;

    pub fn is_success(self) -> bool {
        matches!(self, Self::Success | Self::ClientError)
    }

    pub fn is_failure(self) -> bool {
        matches!(self, Self::Failed | Self::Refused | Self::TimedOut | Self::Abandoned)
    }

    /// From a code, or a class written as `5xx` or `5`.
    pub fn of_http(status: &[u8]) -> Option<Self> {
        Some(match status {
            b"0" | b"000" | b"499" => Self::Abandoned,
            b"408" | b"504" => Self::TimedOut,
            b"429" => Self::Failed,
            _ if !matches!(status.len(), 1 | 3) => return None,
            _ => match status.first()? {
                b'1' => Self::Ignored,
                b'2' | b'3' => Self::Success,
                b'4' => Self::ClientError,
                b'5' => Self::Failed,
                _ => return None,
            },
        })
    }

    /// From a code, or a name such as `DEADLINE_EXCEEDED` or `DeadlineExceeded`. The caller's own mistakes are
    /// successes, as a 4xx is.
    pub fn of_grpc(status: &[u8]) -> Option<Self> {
        let status = str::from_utf8(status).ok()?;
        let by_name = || {
            let name = status.to_ascii_lowercase().replace('_', "").replace("canceled", "cancelled");
            GRPC_NAMES.iter().position(|&known| known == name)
        };
        Some(match status.parse().ok().or_else(by_name)? {
            0 => Self::Success,
            1 => Self::Abandoned,
            4 => Self::TimedOut,
            3 | 5 | 6 | 7 | 9 | 10 | 11 | 12 | 16 => Self::ClientError,
            2 | 8 | 13 | 14 | 15 => Self::Failed,
            _ => return None,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_grpc_status_is_read_by_code_or_by_name_in_any_case() {
        for status in ["4", "DEADLINE_EXCEEDED", "DeadlineExceeded"] {
            assert_eq!(Outcome::of_grpc(status.as_bytes()), Some(Outcome::TimedOut));
        }
        assert_eq!([b"Canceled".as_slice(), b"17", b""].map(Outcome::of_grpc), [Some(Outcome::Abandoned), None, None]);
    }
}
