//! Moving an array's elements to the host or the GPU.

use crate::array::Host;
use crate::context::Side;
use crate::{Array, DynArray, Element, Error, Result};

impl DynArray {
    /// The elements' bytes, in row-major order and native byte order.
    pub fn to_bytes(&self) -> impl Future<Output = Result<Vec<u8>>> + Send + use<> {
        self.clone().read_all()
    }

    /// Writes what [`DynArray::to_bytes`] gives into `out`, which has exactly that length.
    pub async fn read_into(&self, out: &mut [u8]) -> Result<()> {
        let (size, len) = (self.dtype().size(), self.len());
        let array = self.contiguous()?;
        if out.len() != len * size {
            return Err(Error::Shape(format!("the array has {} bytes and the output {}", len * size, out.len())));
        }
        let input = array.stored()?;
        // Either side will do, and that is what being ready for the GPU asks.
        input.storage.make_ready(self.context(), Side::Gpu).await?;
        let start = input.layout.span().start * size;
        if input.storage.has_host() {
            out.copy_from_slice(&input.storage.host()?[start..][..len * size]);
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

    /// Puts the data that the array reads on the GPU, if the context has one.
    ///
    /// Under `Device::Auto` one pass over host memory is seldom worth an upload. After this call, the passes to come
    /// find the data resident.
    pub async fn upload(&self) -> Result<()> {
        let program = self.program()?;
        let Ok(gpu) = self.context().gpu() else { return Ok(()) };
        for input in &program.inputs {
            input.storage.make_ready(self.context(), Side::Gpu).await?;
            input.storage.buffer(gpu)?;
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
