//! The fields that matter in a line, and the names that logs give them.

use serde::Deserialize;

use super::options::LogOptions;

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
    Route "route",
    Namespace "namespace",
    Service "service",
    Canary "canary",
    Host "host",
    /// The path, or the whole request line.
    Path "path",
    Instance "instance",
    RequestId "request_id",
    Attempts "attempts",
    Retries "retries",
    /// A list with an entry for each attempt.
    UpstreamStatus "upstream_status",
    /// Envoy's response flags, or HAProxy's termination state.
    Flags "flags",
    /// The wait in the gateway's own queue, and the backend's time after it.
    QueueTime "queue_time",
    BackendTime "backend_time",
    /// Which of Caddy's logs a line is from.
    Logger "logger",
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

/// Names in lower case without their punctuation or unit. Where a line has several, the earliest here is used.
const NAMES: [(Field, &str); 21] = [
    (
        Field::Start,
        "start starttime startutc startlocal startedat started arrival arrivaltime arrivedat receivedat begin",
    ),
    (Field::End, "end endtime endedat finishedat completedat msec timeiso8601 timelocal"),
    (Field::Time, "timestamp time ts datetime eventtime epoch unixtime createdat date t"),
    (
        Field::Duration,
        "requesttime duration latency responsetime elapsed elapsedtime totaltime requestduration timetaken took",
    ),
    (Field::ServiceTime, "servicetime processingtime handlertime"),
    (
        Field::Status,
        "status statuscode responsecode downstreamstatus httpstatus httpstatuscode httpresponsestatuscode responsestatus code",
    ),
    (Field::Route, "upstreamcluster proxyupstreamname route backend routername endpoint"),
    (Field::Namespace, "namespace"),
    (Field::Service, "servicename service"),
    (Field::Canary, "proxyalternativeupstreamname"),
    (Field::Host, "servername host vhost requesthost authority httphost"),
    (Field::Path, "request requesturi requestpath path uri url xenvoyoriginpath"),
    (Field::Instance, "instance pod"),
    (Field::RequestId, "httpxrequestid xrequestid requestid reqid idempotencykey"),
    (Field::Attempts, "upstreamrequestattemptcount attempts"),
    (Field::Retries, "retries"),
    (Field::UpstreamStatus, "upstreamstatus upstreamresponsetime"),
    (Field::Flags, "responseflags terminationstate"),
    (Field::QueueTime, "tw"),
    (Field::BackendTime, "tr"),
    (Field::Logger, "logger"),
];

/// Longer spellings first, as each may end in a shorter one.
const UNITS: [(&str, f64); 15] = [
    ("milliseconds", 1e-3),
    ("microseconds", 1e-6),
    ("nanoseconds", 1e-9),
    ("seconds", 1.0),
    ("millis", 1e-3),
    ("micros", 1e-6),
    ("nanos", 1e-9),
    ("msec", 1e-3),
    ("secs", 1.0),
    ("sec", 1.0),
    ("ms", 1e-3),
    ("us", 1e-6),
    ("µs", 1e-6),
    ("ns", 1e-9),
    ("s", 1.0),
];

/// In seconds.
pub fn unit_named(name: &str) -> Option<f64> {
    UNITS.iter().find(|(spelling, _)| spelling.eq_ignore_ascii_case(name)).map(|&(_, seconds)| seconds)
}

pub fn plain(name: &str) -> String {
    name.chars().filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Where a field is among a log's names.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub index: usize,
    pub name: String,
    pub unit_seconds: Option<f64>,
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
pub type Columns = PerField<Option<Column>>;

impl Columns {
    /// Finds each field among `names`, by the options or else by its usual names.
    pub fn among(names: &[String], options: &LogOptions) -> Self {
        let (mut columns, plain_names) = (Self::default(), names.iter().map(|name| plain(name)).collect::<Vec<_>>());
        let column = |index: usize, unit_seconds| Column { index, name: names[index].clone(), unit_seconds };
        for (&field, chosen) in &options.fields {
            let wanted = plain(&chosen.name);
            let index = names
                .iter()
                .position(|name| *name == chosen.name)
                .or(plain_names.iter().position(|name| *name == wanted));
            columns[field] = index.map(|index| column(index, chosen.unit_seconds.or(unit_in(&names[index]))));
        }
        let is_stamp = |field: &Field| matches!(field, Field::Start | Field::End | Field::Time);
        for (field, usual_names) in NAMES {
            if options.fields.contains_key(&field) || (is_stamp(&field) && options.fields.keys().any(is_stamp)) {
                continue;
            }
            let is_timed = is_stamp(&field) || matches!(field, Field::Duration | Field::ServiceTime);
            let find = |usual: &str| {
                (0..names.len()).filter(|&index| columns.field_at(index).is_none()).find_map(|index| {
                    match plain_names[index].strip_prefix(usual)? {
                        // nginx's own variable is in seconds.
                        "" => Some(column(index, (usual == "requesttime").then_some(1.0))),
                        "utc" if is_stamp(&field) => Some(column(index, None)),
                        suffix => Some(column(
                            index,
                            Some(unit_in(&names[index]).filter(|_| is_timed && unit_named(suffix).is_some())?),
                        )),
                    }
                })
            };
            columns[field] = usual_names.split(' ').find_map(find);
        }
        columns
    }

    pub fn field_at(&self, index: usize) -> Option<Field> {
        Field::ALL.iter().copied().find(|&field| self[field].as_ref().is_some_and(|column| column.index == index))
    }

    pub fn has(&self, field: Field) -> bool {
        self[field].is_some()
    }

    pub fn has_stamp(&self) -> bool {
        [Field::Start, Field::End, Field::Time].into_iter().any(|field| self.has(field))
    }
}

/// The unit that a name such as `took_ms`, `tookMs` or `Took (ms)` ends in.
pub fn unit_in(name: &str) -> Option<f64> {
    let name = name.trim_end_matches([')', ']', ' ']);
    let last_word = name.rsplit(|c: char| !c.is_alphanumeric()).next().filter(|word| word.len() < name.len());
    last_word.and_then(unit_named).or_else(|| {
        unit_named(&name[name.rfind(char::is_uppercase).filter(|&at| at > 0)?..])
            .filter(|_| name.contains(char::is_lowercase))
    })
}
