//! A source on the GPU: the buffers and textures that it binds, and the parameters of its shader.

use std::ops::Range;

use super::texture::TexelLoads;
use super::wgsl::{Access, Bound};
use crate::array::{Layout, Op, PickedAxis, Program};
use crate::exec::{Region, bytes_to_bind};
use crate::gpu::{Binding, Buffer, Gpu, Texture};
use crate::{DType, Result};

#[derive(Clone, Copy)]
enum Resource<'a> {
    Buffer(&'a Buffer),
    Texture(&'a Texture),
}

/// What holds an input, or the sink.
#[derive(Clone, Copy)]
pub(super) struct Memory<'a> {
    resource: Resource<'a>,
    pub(super) dtype: DType,
    pub(super) writes: bool,
    /// How far before and after an element of its layout a gather or a scatter may go.
    reach: Option<[usize; 2]>,
}

impl<'a> Memory<'a> {
    fn texture(&self) -> Option<&'a Texture> {
        if let Resource::Texture(texture) = self.resource { Some(texture) } else { None }
    }

    /// The bytes to bind for the elements of `layout`: whole quads, as far as the buffer has them. A texture is bound
    /// from its start, and has any quad.
    pub(super) fn bytes(&self, gpu: &Gpu, layout: &Layout) -> Range<u64> {
        let (span, [before, after]) = (layout.span(), self.reach.unwrap_or_default());
        let span = span.start - before..span.end + after;
        let (quads, size) = (span.start..span.end.next_multiple_of(4), self.dtype.size());
        match self.resource {
            Resource::Buffer(buffer) => bytes_to_bind(gpu, buffer, quads, size),
            Resource::Texture(_) => 0..(quads.end as u64 * size as u64).next_multiple_of(16),
        }
    }
}

/// A program whose inputs are in GPU memory, and the sink that it is stored to, if there is one.
pub(crate) struct GpuSource<'a> {
    pub(super) gpu: &'a Gpu,
    pub(super) program: &'a Program,
    memories: Vec<Memory<'a>>,
    /// That of each input, and then the sink's.
    pub(super) layouts: Vec<Layout>,
}

impl<'a> GpuSource<'a> {
    /// The inputs are ready for the GPU.
    pub(crate) fn new(
        gpu: &'a Gpu,
        program: &'a Program,
        sink: Option<(&'a Buffer, DType, &Layout)>,
    ) -> Result<GpuSource<'a>> {
        let (mut memories, mut layouts) = (Vec::new(), Vec::new());
        for (index, input) in program.inputs.iter().enumerate() {
            let resource = match input.storage.texture() {
                Some(texture) => Resource::Texture(texture),
                None => Resource::Buffer(input.storage.buffer(gpu)?),
            };
            memories.push(Memory { resource, dtype: input.dtype, writes: false, reach: program.reach(index) });
            layouts.push(input.layout.clone());
        }
        if let Some((buffer, dtype, layout)) = sink {
            memories.push(Memory { resource: Resource::Buffer(buffer), dtype, writes: true, reach: None });
            layouts.push(layout.clone());
        }
        Ok(GpuSource { gpu, program, memories, layouts })
    }

    /// For a kernel that stores at any place of this axis from the elements of its sink.
    pub(super) fn scattering(mut self, axis: Option<PickedAxis>) -> Self {
        self.memories
            .iter_mut()
            .filter(|memory| memory.writes)
            .for_each(|sink| sink.reach = axis.map(PickedAxis::reach));
        self
    }

    pub(crate) fn within(&self, region: &Region) -> GpuSource<'a> {
        let layouts = self.layouts.iter().map(|layout| region.of(layout)).collect();
        GpuSource { memories: self.memories.clone(), layouts, ..*self }
    }

    /// The inputs, and then the sink.
    pub(super) fn operands(&self) -> impl Iterator<Item = (&Memory<'a>, &Layout)> {
        self.memories.iter().zip(&self.layouts)
    }

    /// How the shader reaches each operand, given the access that suits its position, memory and layout.
    pub(super) fn bounds(&self, access: &dyn Fn(usize, &Memory<'_>, &Layout) -> Access) -> Vec<Bound> {
        let mut bounds = Vec::with_capacity(self.memories.len());
        for (operand, (memory, layout)) in self.operands().enumerate() {
            let access = match access(operand, memory, layout) {
                Access::Packed | Access::Rows if memory.reach.is_some() => Access::Strided,
                access => access,
            };
            let earlier = self
                .operands()
                .zip(&bounds)
                .map(|((memory, layout), bound): (_, &Bound)| (memory.texture(), layout, bound.access));
            let texels = memory.texture().map(|texture| TexelLoads::new(texture, layout, access, earlier));
            bounds.push(Bound { dtype: memory.dtype, access, texels });
        }
        bounds
    }

    pub(super) fn has_sink(&self) -> bool {
        self.memories.len() > self.program.inputs.len()
    }

    /// If an operand is too large for a binding, the axis along which its elements lie farthest apart.
    pub(crate) fn axis_beyond_binding(&self) -> Option<usize> {
        let (_, layout) = self.operands().find(|(memory, layout)| {
            let bytes = memory.bytes(self.gpu, layout);
            memory.texture().is_none() && bytes.end - bytes.start > self.gpu.caps.max_binding
        })?;
        (0..layout.shape.len()).max_by_key(|&axis| (layout.shape[axis] - 1) * layout.strides[axis].unsigned_abs())
    }

    /// The shader's `Source` struct, which starts with `words` and has strides for `rank` axes, and then the operands.
    pub(super) fn bindings(&self, mut words: Vec<u32>, rank: usize, first_index: usize) -> Vec<Binding> {
        let mut bindings = Vec::new();
        for (memory, layout) in self.operands() {
            let (Memory { resource, dtype, writes, .. }, bytes) = (*memory, memory.bytes(self.gpu, layout));
            words.push((layout.offset as u64 - bytes.start / dtype.size() as u64) as u32);
            // A negative stride wraps, and so does the shader's arithmetic.
            words.extend(layout.strides[..rank].iter().map(|&stride| stride as u32));
            bindings.push(match resource {
                Resource::Buffer(buffer) if writes => buffer.write_range(bytes),
                Resource::Buffer(buffer) => buffer.read_range(bytes),
                Resource::Texture(texture) => {
                    words.extend(TexelLoads::words(texture));
                    texture.binding()
                }
            });
        }
        for node in &self.program.nodes {
            let bits = match node.op {
                Op::Constant(index) => self.program.constants[index].lane_bits(node.dtype.lane()),
                Op::Index => first_index as u64,
                Op::Gather { axis, .. } => {
                    let PickedAxis { extent, stride } = self.program.picked_axes[axis];
                    (stride as u64) << 32 | (extent - 1) as u64
                }
                _ => continue,
            };
            words.extend([bits as u32, (bits >> 32) as u32]);
        }
        bindings.insert(0, Binding::uniform(&words));
        bindings
    }
}
