//! The structure that docs/architecture.md describes, checked on the source text.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

/// A file of the crate, without its comments and unit tests.
struct File {
    path: PathBuf,
    /// The position of its top module among those that lib.rs declares.
    layer: usize,
    code: String,
}

fn read_code(path: &Path) -> String {
    let text = std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join("src").join(path)).unwrap();
    let lines = text.lines().filter(|line| !line.trim_start().starts_with("//"));
    lines.take_while(|&line| line != "mod tests {").collect::<Vec<_>>().join("\n")
}

fn layers() -> Vec<String> {
    let root = read_code(Path::new("lib.rs"));
    let declarations = root.lines().take_while(|line| !line.starts_with("pub use "));
    declarations.filter_map(|line| line.strip_prefix("mod ")?.strip_suffix(';')).map(Into::into).collect()
}

fn files() -> Vec<File> {
    let (source, layers) = (Path::new(env!("CARGO_MANIFEST_DIR")).join("src"), layers());
    let (mut folders, mut files) = (vec![source.clone()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            if path.is_dir() {
                folders.push(path);
            } else if !path.ends_with("lib.rs") && !path.ends_with("tests.rs") {
                let path = path.strip_prefix(&source).unwrap().to_owned();
                let top = Path::new(path.iter().next().unwrap()).with_extension("");
                let layer = layers.iter().position(|layer| top == Path::new(layer)).unwrap();
                files.push(File { code: read_code(&path), path, layer });
            }
        }
    }
    assert!(files.len() > 100);
    files
}

fn is_in_word(letter: char) -> bool {
    letter.is_alphanumeric() || letter == '_'
}

fn words(code: &str) -> impl Iterator<Item = &str> {
    code.split(|letter| !is_in_word(letter)).filter(|word| !word.is_empty())
}

/// The word after each `prefix`; or, where a group in braces follows, every word of that.
fn named_after<'a>(code: &'a str, prefix: &'a str) -> impl Iterator<Item = &'a str> {
    code.split(prefix).skip(1).flat_map(|rest| {
        let end = if rest.starts_with('{') { rest.find(';') } else { rest.find(|letter| !is_in_word(letter)) };
        words(&rest[..end.unwrap_or(rest.len())])
    })
}

#[test]
fn the_manual_lists_the_layers_in_their_order() {
    let table = include_str!("../../docs/architecture.md").split("| Module | Job |").nth(1).unwrap();
    let rows = table.lines().skip(2).take_while(|line| line.starts_with('|'));
    let listed: Vec<_> = rows.flat_map(|row| words(row.split('|').nth(1).unwrap())).collect();
    assert_eq!(listed, layers());
}

#[test]
fn a_module_imports_only_from_those_above_it() {
    let (root, layers) = (read_code(Path::new("lib.rs")), layers());
    let mut homes: BTreeMap<&str, usize> = layers.iter().map(String::as_str).zip(0..).collect();
    for export in root.split("pub use ").skip(1) {
        let mut path = words(export.split(';').next().unwrap());
        if let Some(&layer) = homes.get(path.next().unwrap()) {
            homes.extend(path.filter(|name| name.starts_with(char::is_uppercase)).map(|name| (name, layer)));
        }
    }
    assert_eq!((homes["DynArray"], homes["Stream"]), (homes["array"], homes["stream"]));
    for File { path, layer, code } in files() {
        for name in named_after(&code, "crate::") {
            assert!(homes.get(name).is_none_or(|&home| home <= layer), "{} imports {name}", path.display());
        }
    }
}

/// Arrays and contexts get most of their methods from the kernels, and calling one takes no import.
#[test]
fn a_module_calls_no_method_that_only_a_module_below_it_defines() {
    // The standard library and wgpu have methods of these names too.
    const COMMON: &str = "all any clamp concat copy get is_empty len log max min pad product range reduce replace resize set sum swap take";
    let files = files();
    let mut homes = BTreeMap::new();
    let mut shared_types_methods = BTreeSet::new();
    for file in &files {
        for name in named_after(&file.code, "fn ") {
            let home = homes.entry(name).or_insert(file.layer);
            *home = file.layer.min(*home);
        }
        for block in ["impl DynArray {", "impl Context {"].iter().flat_map(|head| file.code.split(head).skip(1)) {
            shared_types_methods.extend(named_after(block.split("\n}").next().unwrap(), "fn "));
        }
    }
    assert!(shared_types_methods.contains("eval"));
    shared_types_methods.retain(|&name| !words(COMMON).any(|common| common == name));
    let mut upward = Vec::new();
    for file in &files {
        let called =
            |name: &str| [format!(".{name}("), format!("DynArray::{name}")].iter().any(|call| file.code.contains(call));
        let names = shared_types_methods.iter().filter(|&&name| homes[name] > file.layer && called(name));
        upward.extend(names.map(|name| format!("{} calls {name}", file.path.display())));
    }
    assert!(upward.is_empty(), "{upward:#?}");
}

#[test]
fn only_the_gpu_module_names_wgpu() {
    for File { path, code, .. } in files().into_iter().filter(|file| !file.path.starts_with("gpu")) {
        // The attributes of the feature `wgpu-31` name no type.
        if !words(&code.replace("wgpu-31", "")).any(|word| word == "wgpu") {
            continue;
        }
        // The calls that take and give wgpu's types have it from that module, and only with the feature.
        let parent = read_code(&path.with_file_name("mod.rs"));
        let is_gated = path.ends_with("interop.rs") && parent.contains("#[cfg(feature = \"wgpu-31\")]\nmod interop;");
        assert!(is_gated && named_after(&code, "crate::gpu::").any(|name| name == "wgpu"), "{}", path.display());
    }
}
