//! Who may reach the listener. Files are read on use, so that certificates and secrets can rotate.

use std::sync::Arc;

use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use tokio_rustls::TlsAcceptor;

use crate::config::Web;
use crate::source::tls::{Pems, ServerTls};

/// Whether every file can be read and used now.
pub fn check(web: &Web) -> Result<(), String> {
    if let Some(tls) = &web.tls_server_config {
        tls.pems().and_then(|pems| tls.build(&pems)).map_err(|fault| format!("web.tls_server_config: {fault}"))?;
    }
    if web.basic_auth.as_ref().is_some_and(|login| !login.has_password()) {
        return Err("web.basic_auth: expected `password` or `password_file`".to_owned());
    }
    logins(web).try_for_each(|(key, header)| header.map(drop).map_err(|fault| format!("web.{key}: {fault}")))
}

/// What guards the listener under `running`, and would not under `next`.
pub fn lost_protection(running: &Web, next: &Web) -> Option<&'static str> {
    let has = |web: &Web| {
        [
            ("the login", web.basic_auth.is_some() || web.authorization.is_some()),
            ("tls_server_config", web.tls_server_config.is_some()),
            ("client_ca_file", web.tls_server_config.as_ref().is_some_and(ServerTls::checks_clients)),
        ]
    };
    std::iter::zip(has(running), has(next)).find_map(|((name, had), (_, has))| (had && !has).then_some(name))
}

/// Each `Authorization` header that is taken.
fn logins(web: &Web) -> impl Iterator<Item = (&'static str, Result<String, String>)> {
    let basic = web.basic_auth.iter().map(|login| ("basic_auth", login.header()));
    basic.chain(web.authorization.iter().map(|login| ("authorization", login.header())))
}

/// A secret that cannot be read admits nobody.
pub fn admits(web: &Web, given: Option<&[u8]>) -> bool {
    // Hashed, so that not even a secret's length shows in the time taken.
    let digest = |header: &[u8]| {
        let (scheme, rest) = header.split_at(header.iter().position(|&byte| byte == b' ').unwrap_or(0));
        Sha256::new().chain_update(scheme.to_ascii_lowercase()).chain_update(rest).finalize()
    };
    let is_given =
        |header: String| given.is_some_and(|given| digest(given)[..].ct_eq(&digest(header.as_bytes())).into());
    let mut logins = logins(web).peekable();
    logins.peek().is_none() || logins.any(|(_, header)| header.is_ok_and(is_given))
}

#[derive(Default)]
pub struct Certificates {
    tried: Option<(ServerTls, Result<Pems, String>)>,
    acceptor: Option<TlsAcceptor>,
}

impl Certificates {
    /// The last that worked, since a certificate and its key are not replaced at the same instant.
    pub fn acceptor(&mut self, tls: &ServerTls) -> Option<TlsAcceptor> {
        let pems = tls.pems();
        if self.tried.as_ref().is_none_or(|(settings, known)| settings != tls || *known != pems) {
            match pems.clone().and_then(|pems| tls.build(&pems)) {
                Ok(config) => self.acceptor = Some(Arc::new(config).into()),
                Err(fault) => tracing::warn!("web.tls_server_config: {fault}; the last good certificate stays"),
            }
            self.tried = Some((tls.clone(), pems));
        }
        self.acceptor.clone()
    }
}
