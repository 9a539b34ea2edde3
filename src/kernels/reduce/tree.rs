//! The reduction tree on the GPU, for any operator.

use std::hash::Hash;
use std::ops::Range;

use crate::Result;
use crate::array::Layout;
use crate::cpu::split;
use crate::exec::{Source, SourceKey, Sweep};
use crate::gpu::{Binding, Buffer, Extension, Gpu, Kernel, Launch, Shader, include_wgsl};

/// What a workgroup leaves. Its meaning is the operator's, and all zeros are the identity.
pub(crate) type State = [u32; 4];

const STATE_BYTES: u64 = size_of::<State>() as u64;
/// States in one dispatch of the finishing kernel. They fit the smallest binding.
const FINISH_STATES: usize = 4096;

/// A monoid in WGSL, as `shaders/reduce.wgsl` describes it.
pub(crate) trait Operator: Clone + Hash + Eq + Send + 'static {
    /// Adds `visit`, `partial`, `combine` and `result`, with all that they need.
    fn declare(&self, shader: &mut Shader);
}

#[derive(Clone, PartialEq, Eq, Hash)]
struct Tree<O> {
    operator: O,
    /// `None` for the kernel that joins the workgroups' states.
    source: Option<SourceKey>,
    sweep: Sweep,
    subgroups: bool,
}

impl<O: Operator> Kernel for Tree<O> {
    const NAME: &'static str = "reduce";
    // Loads follow a window's layouts, and states are indexed by invocation and workgroup.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        self.operator.declare(&mut shader);
        if let Some(source) = &self.source {
            self.sweep.declare(&mut shader, source);
            shader.include(include_wgsl!("reduce"));
        } else {
            shader.constant("WG_SIZE", self.sweep.workgroup_size);
            shader.include(include_wgsl!("reduce_finish"));
        }
        if self.subgroups {
            shader.enable(Extension::Subgroups).include(include_wgsl!("lib/workgroup_subgroups"));
        } else {
            shader.include(include_wgsl!("lib/workgroup_tree"));
        }
        shader
    }
}

/// The workgroups' states of one reduction, in GPU memory.
pub(crate) struct Partials<O> {
    finisher: Tree<O>,
    buffer: Buffer,
    /// For each window, its states and the row-major indices of its elements.
    windows: Vec<(Range<usize>, Layout)>,
}

impl<O: Operator> Partials<O> {
    /// Records the reduction of a source that is ready for the GPU.
    pub(crate) fn record(gpu: &Gpu, source: &Source, operator: O) -> Result<Partials<O>> {
        let sweep = super::tuning::SWEEP.get(gpu);
        let max_workgroups = gpu.caps.workgroups.min((gpu.caps.max_binding / STATE_BYTES) as u32);
        let windows = source.windows(gpu, &sweep.plan(max_workgroups, 8))?;
        let alignment = (gpu.caps.alignment / STATE_BYTES) as usize;
        let mut end = 0usize;
        let place = |window| {
            let start = end.next_multiple_of(alignment);
            end = start + sweep.grid(window, max_workgroups).0 as usize;
            start..end
        };
        let places: Vec<_> = windows.iter().map(place).collect();
        // The gaps between windows must hold the identity.
        let bytes = end as u64 * STATE_BYTES;
        let buffer = if windows.len() == 1 { gpu.allocate(bytes)? } else { gpu.zeroed(bytes)? };
        let finisher = Tree { operator, source: None, sweep, subgroups: gpu.caps.subgroups };
        let mut partials = Partials { finisher, buffer, windows: Vec::new() };
        for (window, states) in windows.into_iter().zip(places) {
            let (workgroups, steps) = sweep.grid(&window, max_workgroups);
            let launch =
                window.launch(workgroups, [Binding::uniform(&[steps]), partials.buffer.write_range(bytes_of(&states))]);
            gpu.dispatch(&Tree { source: Some(window.key), ..partials.finisher.clone() }, launch)?;
            partials.windows.push((states, window.indices));
        }
        Ok(partials)
    }

    fn len(&self) -> usize {
        self.windows.last().map_or(0, |(states, _)| states.end)
    }

    /// Hands each state to `join`, in a fixed order, with the map from its window's indices to the source's.
    pub(crate) async fn read(self, gpu: &Gpu, mut join: impl FnMut(State, &Layout)) -> Result<()> {
        let states = gpu.read::<State>(&self.buffer, self.len()).await?;
        for (range, indices) in &self.windows {
            states[range.clone()].iter().for_each(|&state| join(state, indices));
        }
        Ok(())
    }

    /// Records the joining of the states on the device, which leaves the operator's `result` in `output`.
    pub(crate) fn finish(self, gpu: &Gpu, output: &Buffer) -> Result<()> {
        let running = gpu.zeroed(STATE_BYTES)?;
        // An empty source has a buffer of one state, the identity.
        for states in split(0..self.len().max(1), FINISH_STATES) {
            let count = Binding::uniform(&[states.len() as u32]);
            let bindings = vec![count, self.buffer.read_range(bytes_of(&states)), running.write(), output.write()];
            gpu.dispatch(&self.finisher, Launch { bindings, workgroups: [1; 3], work: states.len() as u64 })?;
        }
        Ok(())
    }
}

fn bytes_of(states: &Range<usize>) -> Range<u64> {
    states.start as u64 * STATE_BYTES..states.end as u64 * STATE_BYTES
}
