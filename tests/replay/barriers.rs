//! The checker notices the loss of any barrier. Faults are planted in the text of the dispatches that jobs made.

use std::collections::HashSet;
use std::path::Path;

use treefold_checker::{Counts, Fault, Schedule};

use super::all_dispatches;
use super::coverage::{files_of, includes};
use super::interpreter::prepare;

const BARRIERS: [&str; 2] = ["workgroupBarrier();", "storageBarrier();"];

/// Whether a dispatch fails once `broken` replaces a shader file. They run in order, as on Mesa, so luck has no part.
fn is_caught(file: &str, broken: &str) -> bool {
    let mut tried = HashSet::new();
    let users =
        all_dispatches().map(|replayed| &replayed.dispatch).filter(|dispatch| includes(dispatch.source(), file));
    users.filter(|dispatch| tried.insert((dispatch.source(), dispatch.workgroups))).any(|original| {
        let changed = file.split('$').zip(broken.split('$')).filter(|(piece, broken)| piece != broken);
        let source =
            changed.fold(original.source().to_owned(), |source, (piece, broken)| source.replace(piece, broken));
        let mut planted = original.with_source(source);
        let program = prepare(original, &planted).unwrap();
        let schedule = Schedule { width: 32, shuffle: None };
        let outcome = program.run(planted.workgroups, &mut planted.bindings, schedule, &mut Counts::default());
        outcome.is_err_and(|finding| matches!(finding.fault, Fault::Race | Fault::Uninitialised))
    })
}

#[test]
fn each_barrier_fault_of_the_list_of_mutants_is_caught() {
    let (files, mut caught) = (files_of("shaders"), Vec::new());
    let (mut shader, mut old) = (String::new(), String::new());
    for line in include_str!("../mutants.txt").lines() {
        let text = line.get(2..).unwrap_or_default().replace("\\n", "\n");
        match line.chars().next() {
            Some('@') => shader = text.split(' ').next().unwrap().into(),
            Some('-') => old = text,
            Some('+') if BARRIERS.iter().any(|barrier| old.contains(barrier)) => {
                let (_, file) = files.iter().find(|(path, _)| path == Path::new(&shader)).unwrap();
                assert_eq!(file.matches(&old).count(), 1, "{shader}: {old}");
                assert!(is_caught(file, &file.replace(&old, &text)), "{shader}: {old}");
                caught.push(shader.clone());
            }
            _ => {}
        }
    }
    assert!(caught.iter().any(|shader| shader == "vectors/rescale.wgsl"), "{caught:?}");
}

/// One that is not is either needless, or guards a case that no job has.
#[test]
fn the_loss_of_any_barrier_is_caught() {
    let (mut barriers, mut survivors) = (0, Vec::new());
    for (path, file) in files_of("shaders") {
        for (at, barrier) in BARRIERS.iter().flat_map(|barrier| file.match_indices(barrier)) {
            barriers += 1;
            if !is_caught(&file, &[&file[..at], &file[at + barrier.len()..]].concat()) {
                survivors.push(format!("{}:{}", path.display(), file[..at].split('\n').count()));
            }
        }
    }
    assert!(barriers > 20 && survivors.is_empty(), "of {barriers} barriers, nothing misses {survivors:?}");
}
