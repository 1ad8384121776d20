//! A real kube-apiserver on its own etcd. With no controllers or nodes, it admits objects and starts no pods.

use std::process::Command;

use serde_json::json;

use super::helm::helm;
use crate::support::http::free_address;
use crate::support::process::{Outcome, Process};
use crate::support::scratch::Scratch;

const TOKEN: &str = "only-for-this-test";

pub struct ApiServer {
    /// Before `files`, so that they stop writing before those are removed.
    _processes: [Process; 2],
    files: Scratch,
}

impl ApiServer {
    pub fn start() -> Self {
        let (files, address) = (Scratch::new(), free_address());
        let [clients, peers] = [(); 2].map(|()| format!("http://{}", free_address()));
        let etcd = Process::start(Command::new("etcd").args([
            format!("--data-dir={}", files.path("etcd")),
            format!("--listen-client-urls={clients}"),
            format!("--advertise-client-urls={clients}"),
            format!("--listen-peer-urls={peers}"),
            format!("--initial-advertise-peer-urls={peers}"),
            format!("--initial-cluster=default={peers}"),
        ]));

        let key = files.path("accounts.key");
        Process::start(Command::new("openssl").args(["genrsa", "-out", &key, "2048"])).finish().success();
        let mut apiserver = Process::start(Command::new("kube-apiserver").args([
            format!("--etcd-servers={clients}"),
            format!("--bind-address={}", address.ip()),
            format!("--advertise-address={}", address.ip()),
            format!("--secure-port={}", address.port()),
            format!("--cert-dir={}", files.path("")),
            format!("--token-auth-file={}", files.write("tokens.csv", format!("{TOKEN},test,test,system:masters"))),
            format!("--service-account-issuer=https://{address}"),
            format!("--service-account-key-file={key}"),
            format!("--service-account-signing-key-file={key}"),
            "--service-cluster-ip-range=10.96.0.0/24".to_owned(),
            "--authorization-mode=RBAC".to_owned(),
            // It would refuse to publish a loopback address.
            "--endpoint-reconciler-type=none".to_owned(),
        ]));

        let cluster = json!({"server": format!("https://{address}"), "certificate-authority": "apiserver.crt"});
        let kubeconfig = json!({
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": TOKEN}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        });
        files.write("kubeconfig", kubeconfig.to_string());
        apiserver.wait_for("/readyz", |_| (kubectl(&files, &["get", "--raw=/readyz"]).code == Some(0)).then_some(()));
        Self { _processes: [apiserver, etcd], files }
    }

    pub fn kubectl(&self, args: &[&str]) -> Outcome {
        kubectl(&self.files, args)
    }

    pub fn kubectl_flags(&self) -> [String; 2] {
        [format!("--kubeconfig={}", self.files.path("kubeconfig")), format!("--cache-dir={}", self.files.path("cache"))]
    }

    pub fn helm(&self, args: &[&str]) -> Outcome {
        helm(&[&["--kubeconfig", &self.files.path("kubeconfig")], args].concat())
    }

    pub fn apply(&self, objects: &str, args: &[&str]) -> Outcome {
        self.kubectl(&[&["apply", "--filename", &self.files.write("objects.yaml", objects)], args].concat())
    }

    /// Teaches it a custom kind, whose `spec` it does not check.
    pub fn define(&self, group: &str, kind: &str) {
        let (group, version) = group.split_once('/').unwrap_or((group, "v1"));
        let plural = format!("{}s", kind.to_lowercase().replace("policy", "policie"));
        let name = format!("{plural}.{group}");
        let schema = json!({"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": true}});
        let definition = json!({
            "apiVersion": "apiextensions.k8s.io/v1",
            "kind": "CustomResourceDefinition",
            // Groups under k8s.io need it.
            "metadata": {"name": name, "annotations": {"api-approved.kubernetes.io": "unapproved, a stand-in"}},
            "spec": {
                "group": group,
                "scope": "Namespaced",
                "names": {"kind": kind, "plural": plural},
                "versions": [{"name": version, "served": true, "storage": true, "schema": schema}],
            },
        });
        self.apply(&definition.to_string(), &[]).success();
        self.kubectl(&["wait", "--for=condition=Established", "customresourcedefinition", &name]).success();
    }
}

fn kubectl(files: &Scratch, args: &[&str]) -> Outcome {
    let mut command = Command::new("kubectl");
    command.args(["--kubeconfig", &files.path("kubeconfig"), "--cache-dir", &files.path("cache")]);
    Process::start(command.args(args)).finish()
}
