//! The chart, as `helm` renders it.

use std::process::Command;

use yaml_rust2::{Yaml, YamlLoader};

use super::{in_repository, read};
use crate::support::process::{Outcome, Process};
use crate::support::scratch::Scratch;

pub const CHART: &str = "deploy/helm/separatrix";
pub const IMAGE: &str = "--set=image.repository=registry.example.com/separatrix";
pub const EVERY_OPTION: &str = include_str!("every-option.yaml");

/// Cut off from the developer's own cluster.
pub fn helm(args: &[&str]) -> Outcome {
    let home = Scratch::new();
    let mut command = Command::new("helm");
    command.env_clear().env("PATH", std::env::var_os("PATH").unwrap()).env("HOME", home.path(""));
    Process::start(command.args(args)).finish()
}

/// For the release `edge` in the namespace `sre`.
pub fn template(values: &str, args: &[&str]) -> Outcome {
    let files = Scratch::new();
    let values = files.write("values.yaml", values);
    helm(&[&["template", "edge", &in_repository(CHART), "--namespace=sre", "--values", &values], args].concat())
}

#[track_caller]
pub fn render(values: &str) -> Objects {
    Objects::parse(&template(values, &[IMAGE]).success())
}

/// The YAML blocks of a page of the manual that have this text in them.
pub fn examples(page: &str, having: &str) -> Vec<String> {
    let text = read(page);
    let blocks = text.split("```yaml\n").skip(1).map(|rest| rest.split("```").next().unwrap());
    blocks.filter(|block| block.contains(having)).map(String::from).collect()
}

/// The values for Amazon's and Google's stores.
pub fn managed_services() -> [String; 2] {
    examples("docs/backends.md", "extraContainers:").try_into().unwrap()
}

pub fn yaml(text: &str) -> Yaml {
    YamlLoader::load_from_str(text).unwrap().remove(0)
}

pub struct Objects(pub Vec<Yaml>);

impl Objects {
    pub fn parse(text: &str) -> Self {
        Self(YamlLoader::load_from_str(text).unwrap())
    }

    pub fn has(&self, kind: &str) -> bool {
        self.find(kind).is_some()
    }

    /// The first of its kind.
    #[track_caller]
    pub fn get(&self, kind: &str) -> &Yaml {
        self.find(kind).unwrap_or_else(|| panic!("no {kind}"))
    }

    pub fn pod(&self) -> &Yaml {
        &self.get("Deployment")["spec"]["template"]
    }

    pub fn container(&self) -> &Yaml {
        &self.pod()["spec"]["containers"][0]
    }

    /// The file that the daemon reads.
    pub fn config(&self) -> &str {
        self.get("ConfigMap")["data"]["00-separatrix.yaml"].as_str().unwrap()
    }

    fn find(&self, kind: &str) -> Option<&Yaml> {
        self.0.iter().find(|object| object["kind"].as_str() == Some(kind))
    }
}
