//! The kernel of one pass of a scan.

use super::chunking::Schedule;
use crate::exec::SourceKey;
use crate::gpu::{Kernel, Shader, include_wgsl};
use crate::kernels::reduce::gpu::Variant;
use crate::kernels::scan::marks::Marks;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub(super) enum Emits {
    Totals,
    /// The state before each of the totals that the pass reads.
    Carries,
    /// If `packed`, whole aligned quads.
    Results {
        exclusive: bool,
        packed: bool,
    },
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub(super) struct ScanPass {
    pub(super) variant: Variant,
    pub(super) schedule: Schedule,
    pub(super) is_flat: bool,
    pub(super) is_aligned: bool,
    pub(super) has_many_lines: bool,
    pub(super) has_restarts: bool,
    /// `None` for a pass that reads totals.
    pub(super) source: Option<(SourceKey, Marks)>,
    pub(super) emits: Emits,
}

impl Kernel for ScanPass {
    const NAME: &'static str = "scan";
    // Every index comes from the grid. Loads are clamped to the box, and only live steps of live chunks store.
    const STAYS_IN_BOUNDS: bool = true;

    fn shader(&self) -> Shader {
        let mut shader = Shader::default();
        self.variant.declare(&mut shader, self.schedule.shared_items());
        shader.flag("FLAT", self.is_flat).flag("MANY_LINES", self.has_many_lines).flag("RESTARTS", self.has_restarts);
        shader.include(include_wgsl!("scan/common"));
        self.declare_input(&mut shader);
        self.declare_output(&mut shader);
        match self.schedule {
            Schedule::Tile { run } => shader.constant("RUN", run as u32).include(include_wgsl!("scan/tile")),
            Schedule::Slots { workgroup_size } => {
                shader.constant("WG_SIZE", workgroup_size as u32).flag("ALIGNED", self.is_aligned);
                shader.include(include_wgsl!("scan/slots"))
            }
        };
        shader
    }
}

impl ScanPass {
    fn declare_input(&self, shader: &mut Shader) {
        let Some((source, marks)) = &self.source else {
            self.variant.declare_earlier_states(shader);
            shader.include(include_wgsl!("scan/from_totals"));
            return;
        };
        source.write(shader);
        shader.constant("HAS_VALUE", marks.has_value.into()).constant("STARTS_SEGMENT", marks.starts_segment.into());
        shader.include(include_wgsl!("scan/from_elements"));
    }

    fn declare_output(&self, shader: &mut Shader) {
        let (exclusive, packed) = match self.emits {
            Emits::Results { exclusive, packed } => (exclusive, packed),
            Emits::Totals | Emits::Carries => (true, false),
        };
        match self.emits {
            Emits::Results { .. } => self.variant.declare_finish(shader, packed),
            Emits::Totals | Emits::Carries => self.variant.declare_later_states(shader),
        }
        if self.emits == Emits::Totals {
            shader.include(include_wgsl!("scan/to_totals"));
            return;
        }
        self.variant.declare_states(shader, 4, "carried");
        shader.flag("EXCLUSIVE", exclusive).include(include_wgsl!("scan/to_prefixes"));
        if !(self.is_flat && packed) {
            shader.include(include_wgsl!("scan/write_steps"));
            return;
        }
        let (widened, narrowed) = match self.variant.result.size() {
            8 => ("finish(state)", "bits"),
            _ => ("Quad64(finish(state), vec4(0u))", "bits.lo"),
        };
        shader.line(format_args!("fn result_of(state: State) -> Quad64 {{ return {widened}; }}"));
        shader.line("fn emit_bits(at: vec4<u32>, live: vec4<bool>, bits: Quad64) {");
        shader.line(format_args!("    emit_result(at, live, {narrowed});\n}}"));
        shader.include(include_wgsl!("scan/write_quads"));
    }
}
