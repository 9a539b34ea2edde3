//! Hands a call's dispatches to the interpreter.

use std::cell::RefCell;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

use treefold_checker::{Counts, Exemption, Fault, Finding, Program, Schedule};

use crate::gpu::stand_in::{self, Dispatch};

/// The races that shaders have on purpose: the file, its variable, and what is allowed there.
const EXEMPTIONS: [(&str, &str, Exemption); 3] = [
    // A first look at an entry, which goes from free to owned once. The exchange after it decides.
    (include_str!("../../shaders/histogram/count_cached.wgsl"), "sh_owners", Exemption::LoadDuringUpdate),
    // Others change only the other elements of a word.
    (include_str!("../../shaders/lib/sink_strided_narrow.wgsl"), "output", Exemption::LoadDuringUpdate),
    // Surplus subgroups repeat the last patch, since naga wants the whole workgroup at each operation on matrices.
    (include_str!("../../shaders/gemm/cooperative.wgsl"), "sh_sums", Exemption::RepeatedWrite),
];

/// Prepares `planted`, which is `original` or has a fault in it, with the exemptions of `original`.
pub(super) fn prepare(original: &Dispatch, planted: &Dispatch) -> Result<Program, Finding> {
    let mut program = Program::new(&planted.text())?;
    for (_, variable, exemption) in EXEMPTIONS.into_iter().filter(|(file, ..)| original.source().contains(file)) {
        program.exempt(variable, exemption);
    }
    Ok(program)
}

pub(super) struct Replayed {
    /// As it was before it ran.
    pub(super) dispatch: Dispatch,
    /// Those that its shader uses.
    pub(super) functions: BTreeSet<String>,
}

/// What a call did in the interpreter.
#[derive(Default)]
pub(super) struct Trace {
    pub(super) dispatches: Vec<Replayed>,
    pub(super) counts: Counts,
    pub(super) uses_subgroups: bool,
    /// Kept here too, since the call might mistake it for a driver's failure and try another way.
    pub(super) finding: Option<String>,
}

/// Keeps the programs that it has prepared, by their source.
#[derive(Default)]
pub(super) struct Interpreter(Rc<RefCell<HashMap<String, Program>>>);

impl Interpreter {
    pub(super) fn replay<T>(&self, schedule: Schedule, call: impl FnOnce() -> T) -> (T, Trace) {
        let trace = Rc::new(RefCell::new(Trace::default()));
        let (programs, shared) = (self.0.clone(), trace.clone());
        let stand_in = move |dispatch: &mut Dispatch| {
            let trace = &mut *shared.borrow_mut();
            run(&mut programs.borrow_mut(), dispatch, schedule, trace)
                .map_err(|finding| trace.finding.insert(format!("kernel {}: {finding}", dispatch.kernel)).clone())
        };
        (stand_in::with(stand_in, call), trace.take())
    }
}

fn run(
    programs: &mut HashMap<String, Program>,
    dispatch: &mut Dispatch,
    mut schedule: Schedule,
    trace: &mut Trace,
) -> Result<(), Finding> {
    schedule.shuffle = schedule.shuffle.map(|seed| seed << 32 | trace.dispatches.len() as u64);
    if !programs.contains_key(dispatch.source()) {
        programs.insert(dispatch.source().into(), prepare(dispatch, dispatch)?);
    }
    let program = &programs[dispatch.source()];
    trace.dispatches.push(Replayed { dispatch: dispatch.clone(), functions: program.functions().clone() });
    trace.uses_subgroups |= program.uses_subgroups();
    program.run(dispatch.workgroups, &mut dispatch.bindings, schedule, &mut trace.counts)
}

#[test]
fn every_exemption_is_needed() {
    for (file, variable, _) in EXEMPTIONS {
        let mut users = super::all_dispatches().filter(|replayed| replayed.dispatch.source().contains(file));
        let races = |Replayed { dispatch, .. }: &Replayed| {
            let (program, schedule) = (Program::new(&dispatch.text()).unwrap(), Schedule { width: 8, shuffle: None });
            let outcome =
                program.run(dispatch.workgroups, &mut dispatch.bindings.clone(), schedule, &mut Counts::default());
            outcome.is_err_and(|finding| {
                finding.fault == Fault::Race && finding.message.contains(&format!("`{variable}`"))
            })
        };
        assert!(users.any(races), "{variable}");
    }
}
