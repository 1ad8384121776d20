//! The shape of the source: no files import each other in a circle, and each layer uses only those below it.

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::LazyLock;

use petgraph::algo::tarjan_scc;
use petgraph::graph::DiGraph;
use regex::Regex;

/// The path of a module or an item, from the crate's root.
type Name = Vec<String>;

/// Each module's code, without its comments and tests.
fn modules() -> BTreeMap<Name, String> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join("src");
    let comment = Regex::new(r"(?m)^\s*//.*").unwrap();
    let read = |path: std::path::PathBuf| {
        let parts = path.strip_prefix(&root).unwrap().with_extension("");
        let name = parts.iter().map(|part| part.to_str().unwrap().to_owned());
        let text = std::fs::read_to_string(&path).unwrap();
        let code = comment.replace_all(text.split("#[cfg(test)]\nmod tests {").next().unwrap(), "").into_owned();
        (name.filter(|part| part != "mod" && part != "lib").collect::<Name>(), code)
    };
    let is_test = |name: &Name| name.iter().any(|part| ["tests", "fixture", "testing"].contains(&part.as_str()));
    let files = glob::glob(&format!("{}/**/*.rs", root.display())).unwrap().map(Result::unwrap);
    files.map(read).filter(|(name, _)| !is_test(name)).collect()
}

/// Every path in some code, with the braces of its `use` lines multiplied out.
fn paths(code: &str) -> Vec<Name> {
    static GROUP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"((?:[a-zA-Z0-9_]+::)+)\{([^{}]*)\}").unwrap());
    static PATH: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(?:[a-zA-Z0-9_]+::)+[a-zA-Z0-9_]+").unwrap());
    let mut code = code.to_owned();
    while GROUP.is_match(&code) {
        let multiply = |found: &regex::Captures<'_>| {
            found[2].split(',').map(|item| format!("{}{}", &found[1], item.trim())).collect::<Vec<_>>().join(",")
        };
        code = GROUP.replace_all(&code, multiply).into_owned();
    }
    PATH.find_iter(&code).map(|found| found.as_str().split("::").map(str::to_owned).collect()).collect()
}

/// The module that defines what `path` names in the module `from`, through any re-exports.
fn definer(modules: &BTreeMap<Name, String>, from: &Name, path: &[String]) -> Option<Name> {
    let mut module = from.clone();
    for (index, part) in path.iter().enumerate() {
        let child = [&module[..], std::slice::from_ref(part)].concat();
        match part.as_str() {
            "crate" => module.clear(),
            "super" => drop(module.pop()),
            "self" => {}
            _ if modules.contains_key(&child) => module = child,
            _ if index == 0 => return None,
            _ => {
                let uses = modules[&module]
                    .split(';')
                    .filter(|statement| statement.contains("use ") && statement.contains(part));
                let source = uses.flat_map(paths).find(|used| used.last() == Some(part));
                return source.map_or(Some(module.clone()), |used| definer(modules, &module, &used));
            }
        }
    }
    Some(module)
}

fn imports() -> Vec<(Name, Name)> {
    let modules = modules();
    let of_module = |(name, code): (&Name, &String)| {
        let mut paths = paths(code);
        paths.sort();
        paths.dedup();
        let used = paths.iter().filter_map(|path| definer(&modules, name, path));
        used.filter(|used| used != name).map(|used| (name.clone(), used)).collect::<Vec<_>>()
    };
    modules.iter().flat_map(of_module).collect()
}

#[test]
fn no_files_import_each_other_in_a_circle_and_no_layer_or_stage_uses_a_later_one() {
    const LAYERS: &str =
        "model stats theory engine source ingest logs simulate pipeline view notify config doctor daemon cli";
    const STAGES: &str = "tuning streak window baseline symptoms sizing vitals believe diagnose incident margin remedy figures learn \
                          memory route measure judge mesh_depth starvation workloads fleet planning";
    let imports = imports();
    let is = |name: &Name, written: &str| name.join("::") == written;
    assert!(imports.iter().any(|(from, to)| is(from, "engine::judge") && is(to, "engine::remedy::plan")));

    let (mut graph, mut nodes) = (DiGraph::<String, ()>::new(), BTreeMap::new());
    for (from, to) in &imports {
        let [from, to] = [from, to].map(|name| *nodes.entry(name).or_insert_with(|| graph.add_node(name.join("::"))));
        graph.update_edge(from, to, ());
    }
    let circles = tarjan_scc(&graph).into_iter().filter(|circle| circle.len() > 1);
    let mut faults: Vec<_> = circles
        .map(|circle| format!("a circle: {:?}", circle.iter().map(|&node| &graph[node]).collect::<Vec<_>>()))
        .collect();

    let place = |order: &str, part: Option<&String>| {
        order.split_whitespace().position(|one| Some(one) == part.map(|part| &**part))
    };
    for (from, to) in &imports {
        let depth = usize::from([from, to].iter().all(|name| name.first().is_some_and(|layer| layer == "engine")));
        let [user, used] = [from, to].map(|name| place([LAYERS, STAGES][depth], name.get(depth)));
        if user.is_some() && used.is_none_or(|used| Some(used) > user) {
            faults.push(format!("{} uses {}", from.join("::"), to.join("::")));
        }
    }
    faults.dedup();
    assert!(faults.is_empty(), "{faults:#?}");
}
