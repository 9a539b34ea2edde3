//! No shader file and no kernel escapes the replays.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use super::all_dispatches;
use super::model::Model;

/// Each file of a folder of the repository: its path within that folder, and its text.
pub(super) fn files_of(folder: &str) -> Vec<(PathBuf, String)> {
    let root = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    let (mut folders, mut files) = (vec![root.clone()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
            match path.is_dir() {
                true => folders.push(path),
                false => files.push((path.strip_prefix(&root).unwrap().into(), std::fs::read_to_string(path).unwrap())),
            }
        }
    }
    files
}

/// Whether a shader has this file, in which a `$` stands for a name.
pub(super) fn includes(source: &str, file: &str) -> bool {
    file.split('$').all(|piece| source.contains(piece))
}

/// The names that a file declares with `fn`.
fn functions_of(file: &str) -> BTreeSet<&str> {
    file.lines().filter_map(|line| Some(line.strip_prefix("fn ")?.split_once('(')?.0)).collect()
}

fn is_named(function: &str, name: &str) -> bool {
    name.split_once('$').map_or(function == name, |(head, tail)| function.starts_with(head) && function.ends_with(tail))
}

#[test]
fn every_shader_file_is_replayed_with_each_of_its_functions() {
    let shaders: BTreeMap<_, _> =
        all_dispatches().map(|replayed| (replayed.dispatch.source(), &replayed.functions)).collect();
    let (files, mut missing) = (files_of("shaders"), Vec::new());
    assert!(files.len() > 50);
    for (path, file) in &files {
        let (mut is_replayed, mut unused) = (false, functions_of(file));
        for (_, functions) in shaders.iter().filter(|(source, _)| includes(source, file)) {
            is_replayed = true;
            unused.retain(|&name| !functions.iter().any(|function| is_named(function, name)));
        }
        if !is_replayed || !unused.is_empty() {
            missing.push(format!("{}: {unused:?}", path.display()));
        }
    }
    if !Model::Discrete.has_f64() {
        missing.retain(|missing| !missing.contains("64"));
    }
    assert!(missing.is_empty(), "no job of tests/replay/jobs reaches\n{}", missing.join("\n"));
}

#[test]
fn every_kernel_is_replayed() {
    let mut declared = BTreeSet::new();
    for (_, text) in files_of("src").into_iter().filter(|(path, _)| !path.ends_with("tests.rs")) {
        for implementation in text.split("mod tests {").next().unwrap().split("Kernel for ").skip(1) {
            let name = implementation.split("const NAME").nth(1).and_then(|rest| rest.split('"').nth(1));
            assert!(declared.insert(name.expect("a kernel has a name").to_owned()), "two kernels are named {name:?}");
        }
    }
    assert!(declared.contains("map") && declared.contains("gemm"), "{declared:?}");
    declared.retain(|name| all_dispatches().all(|replayed| replayed.dispatch.kernel != name));
    assert!(declared.is_empty(), "no job of tests/replay/jobs dispatches {declared:?}");
}

/// A product takes a large tile only if it is large enough, which a change of tuning could undo unnoticed.
#[test]
fn the_largest_tiles_are_replayed() {
    for skeleton in
        [include_str!("../../shaders/gemm/shared.wgsl"), include_str!("../../shaders/gemm/cooperative.wgsl")]
    {
        let pieces = [skeleton, "const TILE_ROWS = 128u;", "const TILE_COLUMNS = 128u;"];
        assert!(all_dispatches().any(|replayed| pieces.iter().all(|piece| replayed.dispatch.source().contains(piece))));
    }
}
