//! Moving an array's elements to the host or the GPU.

use crate::array::Host;
use crate::context::{Side, Work};
use crate::task::yield_now;
use crate::{Array, DynArray, Element, Error, Result, Slice};

/// Elements that the CPU computes or copies between two yields to the executor.
const STEP: usize = 1 << 22;

/// Slicings that cut an array of more than [`STEP`] elements into parts of at most as many, in row-major order.
fn slabs(shape: &[usize]) -> impl Iterator<Item = Vec<Slice>> {
    let inner = |axis: usize| shape[axis + 1..].iter().product::<usize>();
    let cut = (0..shape.len()).find(|&axis| inner(axis) <= STEP).unwrap_or_default();
    let rows = STEP / inner(cut);
    let per_line = shape[cut].div_ceil(rows);
    (0..shape[..cut].iter().product::<usize>() * per_line).map(move |slab| {
        let (mut line, start) = (slab / per_line, slab % per_line * rows);
        let mut slices = vec![Slice::from(start..start + rows); cut + 1];
        for axis in (0..cut).rev() {
            slices[axis] = Slice::from(line % shape[axis]);
            line /= shape[axis];
        }
        slices
    })
}

impl DynArray {
    /// The elements' bytes, in row-major order and native byte order.
    pub fn to_bytes(&self) -> impl Future<Output = Result<Vec<u8>>> + Send + use<> {
        self.clone().read_all()
    }

    /// Writes what [`DynArray::to_bytes`] gives into `out`, which has exactly that length.
    pub async fn read_into(&self, out: &mut [u8]) -> Result<()> {
        self.check()?;
        let bytes = self.len() * self.dtype().size();
        if out.len() != bytes {
            return Err(Error::Shape(format!("the array has {bytes} bytes and the output {}", out.len())));
        }
        let program = self.program()?;
        let (moved, operations) = (2 * bytes as u64, program.cost().saturating_mul(self.len() as u64));
        let work = Work { bytes: moved, upload_bytes: moved, download_bytes: 0, operations };
        if self.len() <= STEP || self.context().has_gpu_for(work) {
            match self.read_whole(out).await {
                Err(error) if self.context().falls_back(&error) => return self.read_whole(out).await,
                outcome => return outcome,
            }
        }
        // No slab goes to a GPU that opens meanwhile, and would round it otherwise.
        let on_cpu = self.context().on(Side::Cpu);
        let whole = DynArray::new(&on_cpu, self.dtype(), self.shape().to_vec(), Ok(program.clone()));
        let mut rest = out;
        for slices in slabs(self.shape()) {
            let slab = whole.slice(slices)?;
            let part;
            (part, rest) = rest.split_at_mut(slab.len() * slab.dtype().size());
            slab.read_whole(part).await?;
            yield_now().await;
        }
        Ok(())
    }

    async fn read_whole(&self, out: &mut [u8]) -> Result<()> {
        let array = self.contiguous()?;
        let input = array.stored()?;
        // Either side will do, and that is what being ready for the GPU asks.
        input.storage.make_ready(self.context(), Side::Gpu).await?;
        let start = input.layout.span().start * self.dtype().size();
        if input.storage.has_host() {
            out.copy_from_slice(&input.storage.host()?[start..][..out.len()]);
            return Ok(());
        }
        let gpu = self.context().gpu()?;
        gpu.read_into(input.storage.buffer(gpu)?, start as u64, out).await
    }

    async fn read_all<P: bytemuck::Pod + Send>(self) -> Result<Vec<P>> {
        self.check()?;
        let mut values = Host::zeroed_vec(self.len() * self.dtype().size() / size_of::<P>())?;
        self.read_into(bytemuck::cast_slice_mut(&mut values)).await?;
        Ok(values)
    }

    /// Does the work that was put off for the stored arrays that this one reads. It moves no data, evaluates no
    /// expression and does not wait for the GPU. Dropping the future pauses that work, and dropping the arrays ends it.
    pub fn ready(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let array = self.clone();
        async move {
            for input in &array.program()?.inputs {
                // Either side will do, and that is what being ready for the GPU asks.
                input.storage.make_ready(array.context(), Side::Gpu).await?;
            }
            Ok(())
        }
    }

    /// Puts the data that the array reads on the GPU, if the context has one.
    ///
    /// Under `Device::Auto` one pass over host memory is seldom worth an upload. After this call, the passes to come
    /// find the data resident.
    pub async fn upload(&self) -> Result<()> {
        self.check()?;
        let Ok(gpu) = self.context().usable_gpu() else { return Ok(()) };
        for part in self.parts() {
            for input in &part.program()?.inputs {
                input.storage.make_ready(self.context(), Side::Gpu).await?;
                input.storage.buffer(gpu)?;
            }
        }
        Ok(())
    }
}

impl<T: Element> Array<T> {
    /// The elements in row-major order.
    pub fn to_vec(&self) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
        let reading = self.untyped.clone().read_all();
        async { reading.await.map(T::from_plain) }
    }
}
