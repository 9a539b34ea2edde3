//! A scan on the GPU. A box of lines is halved until it fits one dispatch, and a carry joins the halves of a line.

mod chunking;
mod shader;
mod tuning;

use chunking::Chunking;
use shader::{Emits, ScanPass};

use super::Running;
use crate::exec::{Fit, Indexing, Window, WindowPlan};
use crate::gpu::{Binding, Buffer, Gpu, Launch};
use crate::kernels::reduce::gpu::{Passes, Variant, bound_bytes};
use crate::kernels::reduce::{Extents, Lines, Role};
use crate::{Error, Result};

/// Issues the scan of lines that are not empty, into `out` in row-major order.
pub(super) fn scan(gpu: &Gpu, lines: &Lines, running: &Running, out: &Buffer) -> Result<()> {
    let scanner = Scanner { gpu, passes: Passes::new(gpu, &running.operator), running };
    scanner.scan(lines, Output::dense(out, lines.extents()), None)
}

/// Where a box's prefixes go.
#[derive(Clone, Copy)]
struct Output<'a> {
    buffer: &'a Buffer,
    start: usize,
    slab_stride: usize,
    row_stride: usize,
}

impl<'a> Output<'a> {
    fn dense(buffer: &'a Buffer, Extents { reduced, inner, .. }: Extents) -> Output<'a> {
        Output { buffer, start: 0, slab_stride: reduced * inner, row_stride: inner }
    }

    fn skipping(self, role: Role, count: usize) -> Output<'a> {
        let stride = match role {
            Role::Outer => self.slab_stride,
            Role::Reduced => self.row_stride,
            Role::Inner => 1,
        };
        Output { start: self.start + count * stride, ..self }
    }

    /// The binding for a box of results of `size` bytes, and the place of the first in it, if they fit one.
    fn bind(&self, gpu: &Gpu, extents: Extents, size: usize) -> Option<(Binding, usize)> {
        let last_row = self.skipping(Role::Outer, extents.outer - 1).skipping(Role::Reduced, extents.reduced - 1);
        let (bytes, start) = bound_bytes(gpu, self.buffer, self.start..last_row.start + extents.inner, size);
        (bytes.end - bytes.start <= gpu.caps.max_binding).then(|| (self.buffer.write_range(bytes), start))
    }
}

/// The states that the chunks of a pass start from, or those that go from one piece of some lines to the next.
#[derive(Clone, Copy)]
struct Carries<'a> {
    buffer: &'a Buffer,
    start: usize,
    stride: usize,
    /// Whether they hold anything yet, and whether a later piece needs what this one ends with.
    are_read: bool,
    are_left: bool,
}

impl<'a> Carries<'a> {
    fn new(buffer: &'a Buffer, stride: usize, are_read: bool) -> Carries<'a> {
        Carries { buffer, start: 0, stride, are_read, are_left: false }
    }
}

/// What `shaders/scan/to_totals.wgsl` leaves.
struct Totals {
    states: Buffer,
    restarts: Buffer,
    has_restarts: bool,
}

#[derive(Clone, Copy)]
enum Input<'a> {
    /// A window, and the place of its first row.
    Elements(&'a Window, usize),
    Totals(&'a Totals),
}

#[derive(Clone, Copy)]
enum Destination<'a> {
    Totals(&'a Totals),
    /// Results for elements, and states for totals.
    Prefixes(Output<'a>, Carries<'a>),
}

/// One scan on one device.
struct Scanner<'a> {
    gpu: &'a Gpu,
    passes: Passes<'a>,
    running: &'a Running,
}

impl Scanner<'_> {
    fn scan(&self, lines: &Lines, output: Output<'_>, carries: Option<Carries<'_>>) -> Result<()> {
        let extents = lines.extents();
        // Parts of several lines are not one stretch of the output.
        let is_flat = output.row_stride == 1 && (carries.is_none() || extents.outer == 1);
        let has_restarts = self.running.marks.has_restarts() || (is_flat && extents.outer > 1);
        let chunking = self.chunking(extents, is_flat, has_restarts, self.passes.takes_few_steps(lines)?);
        let indexing = if chunking.is_aligned() { Indexing::Aligned } else { Indexing::Any };
        let kept = if extents.outer > 1 { Role::Outer } else { Role::Inner };
        let plan = WindowPlan::unbounded(2 * self.passes.variant.text.operations);
        let role = match lines.source()?.fit(self.gpu, &plan, indexing)? {
            Fit::Cut(axis) => lines.role_of(axis),
            Fit::Whole(window) if self.fits(&chunking, output) => {
                return self.pass(Input::Elements(&window, lines.first_row), &chunking, output, carries);
            }
            Fit::Whole(_) if extents.outer == 1 && extents.reduced > 1 => Role::Reduced,
            Fit::Whole(_) => kept,
        };
        let can_carry = carries.is_some() || self.passes.states_fit(extents.results());
        self.scan_halves(lines, if role == Role::Reduced && !can_carry { kept } else { role }, output, carries)
    }

    fn scan_halves(&self, lines: &Lines, role: Role, output: Output<'_>, carries: Option<Carries<'_>>) -> Result<()> {
        let ((first, second, count), extents) = (lines.halves(role)?, lines.extents());
        let buffer;
        let (for_first, for_second) = match (role, carries) {
            (Role::Reduced, _) => {
                let whole = match carries {
                    Some(carries) => carries,
                    None => {
                        buffer = self.passes.allocate_states(extents.results())?;
                        Carries::new(&buffer, extents.inner, false)
                    }
                };
                (Some(Carries { are_left: true, ..whole }), Some(Carries { are_read: true, ..whole }))
            }
            (_, Some(whole)) => {
                let start = whole.start + if role == Role::Outer { count * whole.stride } else { count };
                (carries, Some(Carries { start, ..whole }))
            }
            (_, None) => (None, None),
        };
        self.scan(&first, output, for_first)?;
        self.scan(&second, output.skipping(role, count), for_second)
    }

    fn chunking(&self, extents: Extents, is_flat: bool, has_restarts: bool, few_steps: bool) -> Chunking {
        let item_bytes = self.passes.variant.state_bytes() + if has_restarts { 4 } else { 0 };
        Chunking::new(self.gpu, extents, is_flat, item_bytes, few_steps)
    }

    fn fits(&self, chunking: &Chunking, output: Output<'_>) -> bool {
        (!chunking.needs_totals || self.passes.states_fit(chunking.count()))
            && chunking.workgroups(self.gpu).is_some()
            && output.bind(self.gpu, chunking.extents, self.running.operator.result_bytes()).is_some()
    }

    fn has_restarts(&self, input: Input<'_>, chunking: &Chunking) -> bool {
        match input {
            Input::Elements(..) => self.running.marks.has_restarts() || chunking.has_many_lines(),
            Input::Totals(totals) => totals.has_restarts,
        }
    }

    /// Issues the pass that writes the prefixes of a box, and before it those that find the carries of its chunks.
    fn pass(
        &self,
        input: Input<'_>,
        chunking: &Chunking,
        output: Output<'_>,
        given: Option<Carries<'_>>,
    ) -> Result<()> {
        let count = if chunking.needs_totals { chunking.count() } else { 1 };
        let buffer = self.passes.allocate_states(count)?;
        let own = Carries::new(&buffer, chunking.extents.inner, chunking.needs_totals);
        if !chunking.needs_totals {
            return self.dispatch(input, chunking, Destination::Prefixes(output, given.unwrap_or(own)));
        }
        let has_restarts = self.has_restarts(input, chunking);
        let restarts = self.gpu.allocate(4 * if has_restarts { count as u64 } else { 1 })?;
        let totals = Totals { states: self.passes.allocate_states(count)?, restarts, has_restarts };
        self.dispatch(input, chunking, Destination::Totals(&totals))?;
        let above = self.chunking(chunking.totals, chunking.is_flat, has_restarts, self.passes.needs_few_steps());
        self.pass(Input::Totals(&totals), &above, Output::dense(&buffer, chunking.totals), given)?;
        self.dispatch(input, chunking, Destination::Prefixes(output, own))
    }

    fn dispatch(&self, input: Input<'_>, chunking: &Chunking, destination: Destination<'_>) -> Result<()> {
        let beyond_limits = || Error::Driver("a piece of a scan exceeds the device's limits".into());
        let (operator, extents) = (&self.running.operator, chunking.extents);
        let workgroups = chunking.workgroups(self.gpu).ok_or_else(beyond_limits)?;
        let (emits, [first, last], places) = match destination {
            Destination::Totals(totals) => (Emits::Totals, [totals.states.write(), totals.restarts.write()], [0; 7]),
            Destination::Prefixes(output, carries) => {
                let (emits, (sink, start)) = match input {
                    Input::Totals(_) => (Emits::Carries, (output.buffer.write(), 0)),
                    Input::Elements(..) => {
                        let bound = output.bind(self.gpu, extents, operator.result_bytes());
                        (self.results(chunking, output), bound.ok_or_else(beyond_limits)?)
                    }
                };
                let Carries { buffer, start: first_carry, stride, are_read, are_left } = carries;
                let Output { slab_stride, row_stride, .. } = output;
                let places = [start, slab_stride, row_stride, first_carry, stride, are_read.into(), are_left.into()];
                (emits, [sink, buffer.write()], places)
            }
        };
        let grid = |first_row: usize| {
            let shape = [operator.parameter as usize, extents.outer, extents.reduced, extents.inner, first_row];
            let chunks = [chunking.span, chunking.totals.reduced, chunking.count(), workgroups[0] as usize];
            Binding::uniform(&Vec::from_iter(shape.into_iter().chain(chunks).chain(places).map(|word| word as u32)))
        };
        let (launch, source) = match input {
            Input::Elements(window, first_row) => {
                let launch = Launch { workgroups, ..window.launch(0, [grid(first_row), first, last]) };
                (launch, Some((window.key.clone(), self.running.marks)))
            }
            Input::Totals(totals) => {
                let bindings = vec![grid(0), first, totals.states.read(), totals.restarts.read(), last];
                let work = (extents.results() * extents.reduced) as u64 * 2 * operator.text.operations;
                (Launch { bindings, workgroups, work }, None)
            }
        };
        // What a pass has no use for stays out of its key, so that more scans share it.
        let variant = self.passes.variant;
        let result = if matches!(emits, Emits::Results { .. }) { variant.result } else { variant.dtype };
        let kernel = ScanPass {
            variant: Variant { result, skip_nan: variant.skip_nan && source.is_some(), ..variant },
            schedule: chunking.schedule,
            is_flat: chunking.is_flat,
            is_aligned: chunking.is_aligned(),
            has_many_lines: chunking.has_many_lines(),
            has_restarts: self.has_restarts(input, chunking),
            source,
            emits,
        };
        self.passes.issue(kernel, launch)
    }

    fn results(&self, chunking: &Chunking, output: Output<'_>) -> Emits {
        let Output { start, slab_stride, row_stride, .. } = output;
        let offsets = start | if chunking.is_flat { 0 } else { slab_stride | row_stride };
        let packed = self.running.operator.text.outputs == 1 && chunking.is_aligned() && offsets.is_multiple_of(4);
        Emits::Results { exclusive: self.running.exclusive, packed }
    }
}
