//! TLS for a client and for the listener, with Prometheus's names for the settings.

use std::sync::Arc;

use serde::Deserialize;
use tokio_rustls::rustls::client::WebPkiServerVerifier;
use tokio_rustls::rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use tokio_rustls::rustls::crypto::{self, CryptoProvider, aws_lc_rs};
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use tokio_rustls::rustls::server::WebPkiClientVerifier;
use tokio_rustls::rustls::{
    ClientConfig, DigitallySignedStruct, Error, RootCertStore, ServerConfig, SignatureScheme, SupportedProtocolVersion,
    version,
};

use super::secret::{self, Secret};

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd, Deserialize)]
enum Version {
    TLS10,
    TLS11,
    TLS12,
    TLS13,
}

#[derive(Clone, Debug, Default, PartialEq, Deserialize)]
#[serde(deny_unknown_fields, default)]
pub struct ClientTls {
    ca: Option<Secret>,
    ca_file: Option<String>,
    cert: Option<Secret>,
    cert_file: Option<String>,
    key: Option<Secret>,
    key_file: Option<String>,
    server_name: Option<String>,
    insecure_skip_verify: bool,
    min_version: Option<Version>,
    max_version: Option<Version>,
}

/// The PEM texts as they are now, so that a change to their files can be noticed.
#[derive(Clone, PartialEq)]
pub struct Pems {
    ca: Option<String>,
    cert: Option<String>,
    key: Option<String>,
}

impl Pems {
    fn identity(&self) -> Result<Option<(Vec<CertificateDer<'static>>, PrivateKeyDer<'static>)>, String> {
        let (cert, key) = match (&self.cert, &self.key) {
            (Some(cert), Some(key)) => (cert, key),
            (None, None) => return Ok(None),
            _ => return Err("expected a certificate and its key together".to_owned()),
        };
        // The parser's own error may quote the key.
        let key = PrivateKeyDer::from_pem_slice(key.as_bytes()).or(Err("expected an unencrypted key in PEM form"))?;
        Ok(Some((certificates(cert, "the certificate")?, key)))
    }

    fn roots(&self) -> Result<Option<Arc<RootCertStore>>, String> {
        let Some(ca) = &self.ca else { return Ok(None) };
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(certificates(ca, "the CA")?);
        Ok(Some(Arc::new(roots)))
    }
}

fn certificates(pem: &str, what: &str) -> Result<Vec<CertificateDer<'static>>, String> {
    let all = CertificateDer::pem_slice_iter(pem.as_bytes()).collect::<Result<Vec<_>, _>>();
    all.ok().filter(|all| !all.is_empty()).ok_or_else(|| format!("expected {what} in PEM form"))
}

fn versions(least: Option<Version>, most: Option<Version>) -> Result<Vec<&'static SupportedProtocolVersion>, String> {
    let allowed = least.unwrap_or(Version::TLS12)..=most.unwrap_or(Version::TLS13);
    let all = [(Version::TLS12, &version::TLS12), (Version::TLS13, &version::TLS13)];
    let kept: Vec<_> = all.into_iter().filter(|(name, _)| allowed.contains(name)).map(|(_, one)| one).collect();
    if kept.is_empty() { Err("expected versions that include TLS12 or TLS13".to_owned()) } else { Ok(kept) }
}

impl ClientTls {
    pub fn has_identity(&self) -> bool {
        self.cert.is_some() || self.cert_file.is_some()
    }

    pub fn pems(&self) -> Result<Pems, String> {
        Ok(Pems {
            ca: secret::read("ca", &self.ca, &self.ca_file)?,
            cert: secret::read("cert", &self.cert, &self.cert_file)?,
            key: secret::read("key", &self.key, &self.key_file)?,
        })
    }

    pub fn build(&self, pems: &Pems) -> Result<ClientConfig, String> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let trust: Result<Arc<dyn ServerCertVerifier>, String> = match pems.roots()? {
            Some(roots) => {
                let verifier = WebPkiServerVerifier::builder_with_provider(roots, provider.clone()).build();
                Ok(verifier.map_err(|error| format!("the CA is unusable: {error}"))?)
            }
            None => match rustls_platform_verifier::Verifier::new(provider.clone()) {
                Ok(verifier) => Ok(Arc::new(verifier)),
                Err(error) => Err(format!("{error}; install CA certificates, or set tls_config.ca_file")),
            },
        };
        let name = self.server_name.clone().map(ServerName::try_from).transpose();
        let verifier = Verifier {
            trust: (!self.insecure_skip_verify).then_some(trust),
            name: name.map_err(|_| "expected a host's name or address as `server_name`")?,
            provider: provider.clone(),
        };
        let builder = ClientConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions(self.min_version, self.max_version)?)
            .map_err(|error| error.to_string())?
            .dangerous()
            .with_custom_certificate_verifier(Arc::new(verifier));
        match pems.identity()? {
            Some((chain, key)) => builder.with_client_auth_cert(chain, key).map_err(|error| error.to_string()),
            None => Ok(builder.with_no_client_auth()),
        }
    }
}

/// The usual checks, against `server_name` if there is one.
#[derive(Debug)]
struct Verifier {
    /// `None` believes any certificate. A system without CA roots is an error only once TLS is spoken.
    trust: Option<Result<Arc<dyn ServerCertVerifier>, String>>,
    name: Option<ServerName<'static>>,
    provider: Arc<CryptoProvider>,
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        leaf: &CertificateDer<'_>,
        chain: &[CertificateDer<'_>],
        name: &ServerName<'_>,
        ocsp: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, Error> {
        match &self.trust {
            Some(Ok(trust)) => trust.verify_server_cert(leaf, chain, self.name.as_ref().unwrap_or(name), ocsp, now),
            Some(Err(cause)) => Err(Error::General(cause.clone())),
            None => Ok(ServerCertVerified::assertion()),
        }
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls12_signature(message, leaf, signature, &self.provider.signature_verification_algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        leaf: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, Error> {
        crypto::verify_tls13_signature(message, leaf, signature, &self.provider.signature_verification_algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.provider.signature_verification_algorithms.supported_schemes()
    }
}

#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct ServerTls {
    cert_file: String,
    key_file: String,
    /// With it, every client must show a certificate.
    client_ca_file: Option<String>,
    min_version: Option<Version>,
    max_version: Option<Version>,
}

impl ServerTls {
    pub fn checks_clients(&self) -> bool {
        self.client_ca_file.is_some()
    }

    pub fn pems(&self) -> Result<Pems, String> {
        let read = |path: &String| secret::read_file(path.as_ref());
        let ca = self.client_ca_file.as_ref().map(read).transpose()?;
        Ok(Pems { ca, cert: Some(read(&self.cert_file)?), key: Some(read(&self.key_file)?) })
    }

    pub fn build(&self, pems: &Pems) -> Result<ServerConfig, String> {
        let provider = Arc::new(aws_lc_rs::default_provider());
        let clients = match pems.roots()? {
            Some(roots) => WebPkiClientVerifier::builder_with_provider(roots, provider.clone())
                .build()
                .map_err(|error| format!("the CA is unusable: {error}"))?,
            None => WebPkiClientVerifier::no_client_auth(),
        };
        let (chain, key) = pems.identity()?.ok_or("expected a certificate and its key")?;
        ServerConfig::builder_with_provider(provider)
            .with_protocol_versions(&versions(self.min_version, self.max_version)?)
            .and_then(|builder| builder.with_client_cert_verifier(clients).with_single_cert(chain, key))
            .map_err(|error| error.to_string())
    }
}
