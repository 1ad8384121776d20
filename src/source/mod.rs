//! Where data comes from: Prometheus, a recording, or gateways' own metrics pages.

mod client;
mod error;
mod exposition;
mod history;
pub mod http;
mod lines;
mod prometheus;
mod recording;
mod redact;
mod scrape;
mod service;

pub use self::client::{Authorization, BasicAuth, ClientSettings, Header, OAuth2, Path, Secret, tls};
pub use self::error::SourceError;
pub use self::history::History;
pub use self::http::Endpoint;
pub use self::prometheus::{Prometheus, PrometheusSettings, most_varied};
pub use self::recording::{Recording, Saving};
pub use self::scrape::{ScrapeTarget, Scraper};
pub use self::service::ServiceUrl;
