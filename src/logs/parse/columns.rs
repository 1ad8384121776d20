//! Which of a log's keys, columns or variables holds each field.

use std::collections::BTreeMap;

use serde::Deserialize;

use super::duration::{unit_in, unit_named};
use super::field::{Field, PerField, plain};

/// Names in lower case without their punctuation or unit. Where a log has several, the earliest here is used.
const NAMES: [(Field, &str); Field::ALL.len()] = [
    (
        Field::Start,
        "start starttime startutc startlocal startedat started arrival arrivaltime arrivedat receivedat begin",
    ),
    (Field::End, "end endtime endedat finishedat completedat msec timeiso8601 timelocal"),
    (Field::Time, "timestamp time ts datetime eventtime epoch unixtime createdat date t"),
    (
        Field::Duration,
        "requesttime duration latency responsetime elapsed elapsedtime totaltime requestduration timetaken took \
         latenciesrequest eventduration",
    ),
    (Field::ServiceTime, "servicetime processingtime handlertime"),
    (
        Field::Status,
        "statuscode responsecode downstreamstatus httpstatus httpstatuscode httpresponsestatuscode responsestatus \
         status code",
    ),
    (
        Field::GrpcStatus,
        "grpcstatus grpcstatuscode grpcstatusnumber grpcresponsestatus grpccode rpcgrpcstatuscode \
         senttrailergrpcstatus upstreamtrailergrpcstatus senthttpgrpcstatus upstreamhttpgrpcstatus \
         downstreamgrpcstatus respheadersgrpcstatus",
    ),
    (Field::Route, "upstreamcluster proxyupstreamname route backend backendname routername endpoint"),
    (Field::Namespace, "namespace"),
    (Field::Service, "servicename service"),
    (Field::Canary, "proxyalternativeupstreamname"),
    (Field::Host, "servername requesthost authority vhost host httphost"),
    (Field::Path, "request requesturi requestpath path uri url requesturl xenvoyoriginpath"),
    (Field::Method, "method requestmethod httpmethod"),
    (Field::Protocol, "protocol requestprotocol serverprotocol requestproto"),
    (Field::Instance, "instance pod"),
    (Field::RequestId, "httpxrequestid xrequestid requestid reqid idempotencykey"),
    (Field::Attempts, "upstreamrequestattemptcount attempts"),
    (Field::Retries, "retries retryattempts"),
    (Field::UpstreamStatus, "upstreamstatus upstreamresponsetime"),
    (Field::UpstreamAddress, "upstreamaddr upstreamhost serverurl"),
    (Field::Flags, "responseflags terminationstate"),
    (Field::Details, "responsecodedetails"),
    (Field::Upgrade, "httpupgrade requestheadersupgrade"),
    (Field::QueueTime, "tw"),
    (Field::BackendTime, "tr xenvoyupstreamservicetime upstreamservicetime"),
    (Field::Frontend, "frontend"),
    (Field::Logger, "logger"),
];

/// Names whose unit is customary: nginx's, Kong's and the Elastic Common Schema's.
const CUSTOMARY_UNITS: [(&str, f64); 3] = [("requesttime", 1.0), ("latenciesrequest", 1e-3), ("eventduration", 1e-9)];

/// Objects that describe the request itself. In any other, such as `db`, a `duration` is that of something else.
const ABOUT_THE_REQUEST: &str = "http httprequest request req response res resp url access nginx envoy proxy fields \
    attributes data payload jsonpayload json log record timing timings context extra meta";

/// What the user has said under `logs.fields`.
pub type Choices = BTreeMap<Field, Choice>;

/// `NAME`, or `NAME:UNIT`.
#[derive(Clone, Debug, PartialEq, Deserialize)]
#[serde(from = "String")]
pub struct Choice {
    pub name: String,
    pub unit_seconds: Option<f64>,
}

impl From<String> for Choice {
    fn from(text: String) -> Self {
        let split = text.rsplit_once(':').and_then(|(name, unit)| Some((name, Some(unit_named(unit)?))));
        let (name, unit_seconds) = split.unwrap_or((&text, None));
        Self { name: name.to_owned(), unit_seconds }
    }
}

/// Where a field is among a log's names.
#[derive(Clone, Debug, PartialEq)]
pub struct Column {
    pub index: usize,
    pub name: String,
    pub unit_seconds: Option<f64>,
    /// Neither the user nor the name has said what its numbers mean, so they have yet to bear out the usual meaning.
    pub is_assumed: bool,
}

pub type Columns = PerField<Option<Column>>;

impl Columns {
    /// Finds each field among `names`: by the user's choice, else by its usual names, else by those in a nested key.
    pub fn among(names: &[String], choices: &Choices) -> Self {
        let (mut columns, plain_names) = (Self::default(), names.iter().map(|name| plain(name)).collect::<Vec<_>>());
        for (&field, chosen) in choices {
            let wanted = plain(&chosen.name);
            let exact = names.iter().position(|name| *name == chosen.name);
            columns[field] = exact.or(plain_names.iter().position(|name| *name == wanted)).map(|index| Column {
                index,
                name: names[index].clone(),
                unit_seconds: chosen.unit_seconds.or(unit_in(&names[index])),
                is_assumed: false,
            });
        }
        let has_chosen_stamp = choices.keys().any(|field| field.is_stamp());
        for spellings in [plain_names, names.iter().map(|name| plain(innermost(name))).collect()] {
            for (field, usual_names) in NAMES {
                if columns.has(field) || choices.contains_key(&field) || (field.is_stamp() && has_chosen_stamp) {
                    continue;
                }
                let find = |usual: &str| {
                    let mut found = (0..names.len()).filter_map(|index| {
                        let suffix = spellings[index].strip_prefix(usual)?;
                        column(field, usual, suffix, index, &names[index])
                    });
                    found.find(|column| columns.field_at(column.index).is_none())
                };
                columns[field] = usual_names.split(' ').find_map(find);
            }
        }
        columns
    }

    /// Gives `field` the column of this name, if there is one, and takes it from any other.
    pub fn assign(&mut self, field: Field, names: &[String], name: &str) {
        let Some(index) = names.iter().position(|other| other == name) else { return };
        if let Some(former) = self.field_at(index) {
            self[former] = None;
        }
        self[field] = Some(Column { index, name: name.to_owned(), unit_seconds: None, is_assumed: false });
    }

    pub fn field_at(&self, index: usize) -> Option<Field> {
        Field::ALL.iter().copied().find(|&field| self[field].as_ref().is_some_and(|column| column.index == index))
    }

    pub fn has(&self, field: Field) -> bool {
        self[field].is_some()
    }

    pub fn has_stamp(&self) -> bool {
        Field::STAMPS.into_iter().any(|field| self.has(field))
    }

    pub fn has_status(&self) -> bool {
        self.has(Field::Status) || self.has(Field::GrpcStatus)
    }

    pub fn has_duration(&self) -> bool {
        self.has(Field::Duration) || (self.has(Field::End) && (self.has(Field::Start) || self.has(Field::Time)))
    }

    pub fn count(&self) -> usize {
        Field::ALL.iter().filter(|&&field| self.has(field)).count()
    }
}

/// The column for a name that is `usual` and then `suffix`, if that says no more than a zone or a unit.
fn column(field: Field, usual: &str, suffix: &str, index: usize, name: &str) -> Option<Column> {
    let takes_unit = field.is_stamp() || Field::DURATIONS.contains(&field);
    let unit_seconds = match suffix {
        "" => CUSTOMARY_UNITS.iter().find(|(name, _)| *name == usual).map(|&(_, seconds)| seconds),
        "utc" if field.is_stamp() => None,
        _ => Some(unit_in(name).filter(|_| takes_unit && unit_named(suffix).is_some())?),
    };
    Some(Column { index, name: name.to_owned(), unit_seconds, is_assumed: suffix.is_empty() })
}

/// A path without the leading objects that only say that it is about the request.
pub fn innermost(mut path: &str) -> &str {
    let is_about_the_request =
        |(parent, _): &(&str, &str)| ABOUT_THE_REQUEST.split(' ').any(|one| one == plain(parent));
    while let Some((_, inner)) = path.split_once('.').filter(is_about_the_request) {
        path = inner;
    }
    path
}
