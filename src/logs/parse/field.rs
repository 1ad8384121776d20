//! The fields that matter in a line.

use serde::Deserialize;

macro_rules! fields {
    ($($(#[$doc:meta])* $variant:ident $key:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize)]
        #[serde(try_from = "String")]
        pub enum Field { $($(#[$doc])* $variant),* }

        impl Field {
            pub const ALL: &[Field] = &[$(Field::$variant),*];

            /// Its name under `logs.fields`.
            pub fn key(self) -> &'static str {
                match self { $(Field::$variant => $key),* }
            }
        }
    };
}

fields! {
    Start "start",
    End "end",
    /// A stamp that does not say which of the two it is.
    Time "time",
    Duration "duration",
    ServiceTime "service_time",
    Status "status",
    GrpcStatus "grpc_status",
    Route "route",
    Namespace "namespace",
    Service "service",
    Canary "canary",
    Host "host",
    /// The path, or the whole request line.
    Path "path",
    Method "method",
    Protocol "protocol",
    Instance "instance",
    RequestId "request_id",
    Attempts "attempts",
    Retries "retries",
    /// A list with an entry for each attempt.
    UpstreamStatus "upstream_status",
    /// The server that the request was sent to.
    UpstreamAddress "upstream_address",
    /// Envoy's response flags, or HAProxy's termination state.
    Flags "flags",
    /// The gateway's own word for how the reply came about.
    Details "details",
    /// The request's `Upgrade` header.
    Upgrade "upgrade",
    /// The wait in the gateway's own queue, and the time after it until the backend began its reply.
    QueueTime "queue_time",
    BackendTime "backend_time",
    /// HAProxy's.
    Frontend "frontend",
    /// Which of Caddy's logs a line is from.
    Logger "logger",
}

impl Field {
    pub const STAMPS: [Self; 3] = [Self::Start, Self::Time, Self::End];
    pub const DURATIONS: [Self; 4] = [Self::Duration, Self::ServiceTime, Self::QueueTime, Self::BackendTime];

    pub fn is_stamp(self) -> bool {
        Self::STAMPS.contains(&self)
    }
}

impl TryFrom<String> for Field {
    type Error = String;

    fn try_from(key: String) -> Result<Self, String> {
        Self::ALL.iter().copied().find(|field| field.key() == key).ok_or_else(|| {
            format!(
                "expected one of {}, found {key:?}",
                Self::ALL.iter().map(|field| field.key()).collect::<Vec<_>>().join(", ")
            )
        })
    }
}

/// Why a line was not read. A greater one is a nearer miss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fault {
    /// It is of the same program's other log, and no fault of this one.
    OtherLog,
    /// With the number of values that were cut from it first.
    Shape(usize),
    Value(Field),
}

/// A value for each field.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct PerField<T>([T; Field::ALL.len()]);

impl<T> std::ops::Index<Field> for PerField<T> {
    type Output = T;

    fn index(&self, field: Field) -> &T {
        &self.0[field as usize]
    }
}

impl<T> std::ops::IndexMut<Field> for PerField<T> {
    fn index_mut(&mut self, field: Field) -> &mut T {
        &mut self.0[field as usize]
    }
}

/// A line's text for each field, empty where it has none.
pub type Values<'a> = PerField<&'a [u8]>;

/// Logs write these for a value that they do not have.
pub fn is_missing(value: &[u8]) -> bool {
    matches!(value, b"" | b"-" | b"-1")
}

/// A name in lower case, without its punctuation.
pub fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}
