//! The flat schedule: each workgroup leaves one state, which the host or a tiled pass merges with the others.

use std::ops::Range;

use super::walk::{RunKernel, RunShape, Walk};
use super::{Output, Passes, Variant};
use crate::Result;
use crate::exec::{Source, SourceKey, Sweep, Window};
use crate::gpu::{Binding, Buffer, Extension, Gpu, Kernel, Launch, Shader, include_wgsl};
use crate::kernels::reduce::cpu::State;
use crate::kernels::reduce::{Extents, Operator, tuning};

/// Beyond this, copies of an operator would only slow the compile.
const UNROLLED_OPERATIONS: u64 = 16;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Flat {
    variant: Variant,
    source: SourceKey,
    walk: Walk,
    subgroups: bool,
}

impl Kernel for Flat {
    const NAME: &'static str = "reduce";
    // Loads follow a window's layouts, to which the host has cut any runs. States are indexed by invocation and workgroup.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let (mut shader, variant) = (Shader::default(), self.variant);
        variant.declare(&mut shader, self.walk.workgroup_size() as usize);
        variant.declare_later_states(&mut shader);
        variant.declare_move(&mut shader, "swap_neighbours(state: State)", &|word| format!("{word}.yxwz"));
        variant.declare_move(&mut shader, "swap_halves(state: State)", &|word| format!("{word}.zwxy"));
        let (take, taken) = match variant.text.sweeps_faster && matches!(self.walk, Walk::Sweep(_)) {
            true => ("take_ascending", "state_taken()"),
            false => ("take_plainly", "running"),
        };
        shader.line(format_args!("fn take(q: Quad, row: vec4<u32>, live: vec4<bool>) {{ {take}(q, row, live); }}"));
        shader.line(format_args!("fn taken() -> State {{ return {taken}; }}"));
        self.walk.declare(&mut shader, &self.source);
        if self.subgroups {
            let shuffled = |word: &str| format!("vec4(subgroupShuffleXor({word}.x, distance))");
            variant.declare_move(&mut shader, "shuffle(state: State, distance: u32)", &shuffled);
            shader.enable(Extension::Subgroups).include(include_wgsl!("reduce/workgroup_subgroups"));
        } else {
            shader.include(include_wgsl!("reduce/workgroup_tree"));
        }
        shader.include(include_wgsl!("reduce/flat"));
        shader
    }
}

impl Passes<'_> {
    fn flat(&self, source: SourceKey, walk: Walk) -> Flat {
        // States are all that it writes.
        let variant = Variant { result: self.variant.dtype, ..self.variant };
        Flat { variant, source, walk, subgroups: self.gpu.caps.subgroups }
    }

    /// The kernel that leaves a state for each piece of a segment.
    pub(super) fn run_kernel(&self) -> RunKernel<'_> {
        let dispatch = |window: &Window, mut launch: Launch| {
            launch.bindings.insert(0, Binding::uniform(&[0, self.parameter, window.indices.offset as u32]));
            self.issue(self.flat(window.key.clone(), RunShape::IN_ORDER.walk()), launch)
        };
        let (operations, words) = (8 + self.variant.text.operations, self.variant.state_bytes() / 4);
        let (shape, needs_few_steps) = (RunShape::IN_ORDER, self.needs_few_steps());
        RunKernel { operations, words, shape, needs_few_steps, dispatch: Box::new(dispatch) }
    }

    /// The sweep, and the most workgroups whose states fit a binding.
    fn sweep(&self) -> (Sweep, u32) {
        let (mut sweep, caps) = (tuning::FLAT.get(self.gpu), &self.gpu.caps);
        let state_bytes = self.variant.state_bytes() as u32;
        sweep.workgroup_size = sweep.workgroup_size.min(1 << (caps.workgroup_bytes / state_bytes).ilog2());
        if self.variant.text.operations > UNROLLED_OPERATIONS {
            sweep.unroll = 0;
        }
        if self.needs_few_steps() {
            sweep = sweep.with_few_steps();
        }
        (sweep, u64::from(caps.workgroups).min(caps.max_binding / u64::from(state_bytes)) as u32)
    }

    pub(super) fn flat_windows(&self, source: &Source) -> Result<Vec<Window>> {
        let (sweep, max_workgroups) = self.sweep();
        source.windows(self.gpu, &sweep.plan(max_workgroups, 4 + self.variant.text.operations))
    }

    /// Records a sweep over each window. It gives a buffer of states, and the range of each window's.
    fn record(&self, windows: &[Window]) -> Result<(Buffer, Vec<Range<usize>>)> {
        let ((sweep, max_workgroups), size) = (self.sweep(), self.variant.state_bytes());
        let states_apart = (self.gpu.caps.alignment as usize >> size.trailing_zeros()).max(1);
        let mut end = 0usize;
        let place = |window| {
            let start = end.next_multiple_of(states_apart);
            end = start + sweep.grid(window, max_workgroups).0 as usize;
            start..end
        };
        let places: Vec<_> = windows.iter().map(place).collect();
        let buffer = self.allocate_states(end)?;
        for (window, states) in windows.iter().zip(&places) {
            let (workgroups, steps) = sweep.grid(window, max_workgroups);
            let output = buffer.write_range((states.start * size) as u64..(states.end * size) as u64);
            let launch = window.launch(workgroups, [Binding::uniform(&[steps, self.parameter, 0]), output]);
            self.issue(self.flat(window.key.clone(), Walk::Sweep(sweep)), launch)?;
        }
        Ok((buffer, places))
    }

    /// Records the one result of some windows, on the device.
    pub(super) fn reduce_windows(&self, windows: &[Window], output: Output<'_>) -> Result<()> {
        let (buffer, count) = if let [_] = windows {
            self.record(windows).map(|(buffer, places)| (buffer, places[0].end))?
        } else {
            let (buffer, (lower, upper)) = (self.allocate_states(2)?, windows.split_at(windows.len() / 2));
            self.reduce_windows(lower, Output::states(&buffer, 2))?;
            self.reduce_windows(upper, Output::states(&buffer, 2).skipping(1))?;
            (buffer, 2)
        };
        self.merge(&buffer, Extents { outer: 1, reduced: count, inner: 1 }, output)
    }
}

/// The host merges the workgroups' states, in a fixed order and in the twin's wider arithmetic.
pub(crate) async fn state_of_whole(gpu: &Gpu, source: &Source, operator: &Operator) -> Result<State> {
    let (passes, twin) = (Passes::new(gpu, operator), &operator.twin);
    let (windows, words) = (passes.flat_windows(source)?, passes.variant.state_bytes() / 4);
    let (buffer, places) = passes.record(&windows)?;
    let states: Vec<u32> = gpu.read(&buffer, places.last().map_or(0, |last| last.end * words)).await?;
    let mut total = twin.identity();
    for (window, place) in windows.iter().zip(places) {
        for state in states[place.start * words..place.end * words].chunks(words) {
            let fields = passes.variant.fields_of(state, &|row| window.indices.position(row));
            total = twin.merge(total, twin.from_gpu(&fields));
        }
    }
    Ok(total)
}
