//! Moving an array's elements to the host or the GPU.

use crate::array::Host;
use crate::context::Side;
use crate::task::yield_now;
use crate::{Array, DynArray, Element, Error, Result};

/// Elements that are copied between two yields to the executor.
const STEP_LEN: usize = 4 << 20;

impl DynArray {
    /// The elements' bytes, in row-major order and native byte order.
    pub fn to_bytes(&self) -> impl Future<Output = Result<Vec<u8>>> + Send + use<> {
        self.for_reading().read_all()
    }

    /// Writes what [`DynArray::to_bytes`] gives into `out`, which has exactly that length.
    pub fn read_into<'a>(&self, out: &'a mut [u8]) -> impl Future<Output = Result<()>> + Send + use<'a> {
        self.for_reading().read_own_into(out)
    }

    /// The elements as they are now.
    pub(super) fn for_reading(&self) -> DynArray {
        if self.reads_anchored() { self.carrying(self.copy()) } else { self.clone() }
    }

    async fn read_own_into(self, out: &mut [u8]) -> Result<()> {
        self.check()?;
        let bytes = self.len() * self.dtype().size();
        if out.len() != bytes {
            return Err(Error::Shape(format!("the array has {bytes} bytes and the output {}", out.len())));
        }
        let mut is_first = true;
        loop {
            match self.try_read_into(out).await {
                Err(error) if is_first && self.context().falls_back(&error) => is_first = false,
                outcome => return outcome,
            }
        }
    }

    async fn try_read_into(&self, out: &mut [u8]) -> Result<()> {
        let (dtype, mut array) = (self.dtype(), self.clone());
        if !self.program()?.as_load().is_some_and(|input| input.layout.is_row_major()) {
            let copying = self.copying()?;
            if copying.is_on_cpu() && !out.is_empty() && out.as_ptr().addr().is_multiple_of(dtype.size()) {
                return copying.write_into(out).await;
            }
            array = copying.create(dtype, self.shape())?;
        }
        let input = array.stored()?;
        // Either side will do, and that is what being ready for the GPU asks.
        input.storage.make_ready(self.context(), Side::Gpu).await?;
        let start = input.layout.span().start * dtype.size();
        if !input.storage.has_host() {
            return input.storage.download(self.context().gpu()?, start as u64, out).await;
        }
        for (step, out) in out.chunks_mut(STEP_LEN * dtype.size()).enumerate() {
            if step > 0 {
                yield_now().await;
            }
            out.copy_from_slice(&input.storage.host()?[start + step * STEP_LEN * dtype.size()..][..out.len()]);
        }
        Ok(())
    }

    async fn read_all<P: bytemuck::Pod + Send>(self) -> Result<Vec<P>> {
        self.check()?;
        let mut values = Host::zeroed_vec(self.len() * self.dtype().size() / size_of::<P>())?;
        self.read_own_into(bytemuck::cast_slice_mut(&mut values)).await?;
        Ok(values)
    }

    /// Runs the calls that are put off for the stored arrays that this one reads. It evaluates no expression, and waits
    /// for the GPU only where such a call does. Dropping the future pauses that work, and dropping the arrays ends it.
    pub fn ready(&self) -> impl Future<Output = Result<()>> + Send + use<> {
        let array = self.clone();
        async move {
            for part in array.parts() {
                for input in &part.program()?.inputs {
                    input.storage.make_ready(array.context(), Side::Gpu).await?;
                }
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
                if !input.storage.has_buffer() {
                    input.storage.buffer(gpu)?;
                }
            }
        }
        Ok(())
    }
}

impl<T: Element> Array<T> {
    /// The elements in row-major order.
    pub fn to_vec(&self) -> impl Future<Output = Result<Vec<T>>> + Send + use<T> {
        let reading = self.untyped.for_reading().read_all();
        async { reading.await.map(T::from_plain) }
    }
}
