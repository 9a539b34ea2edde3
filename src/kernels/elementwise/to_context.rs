//! Copying an array to another context, piece by piece through the host.

use std::sync::Arc;

use crate::array::{Host, NodataTest, Storage, Validity};
use crate::exec::cut;
use crate::gpu::{Buffer, Gpu};
use crate::task::yield_now;
use crate::{Array, Context, Device, DynArray, Element, Result};

const PIECE_BYTES: usize = 16 << 20;
/// A queue writes whole words.
const WORD: usize = 4;

impl DynArray {
    /// The same elements, bit for bit and with the same mask and nodata, as an array of another context. An array of
    /// that context is given back as it is.
    ///
    /// The copy is stored as by [`Context::array`], in row-major order. It passes through the host 16 MiB at a time, and
    /// a view or an expression is evaluated in such pieces too. Dropping this array afterwards makes it a move.
    ///
    /// ```
    /// use treefold::{Context, Device, Wait};
    ///
    /// let (here, there) = (Context::new(Device::Cpu).wait()?, Context::new(Device::Auto).wait()?);
    /// let doubled = (here.array(&[1, 2, 3])? * 2).to_context(&there).wait()?;
    /// assert_eq!((doubled + there.array(&[1, 1, 1])?).to_vec().wait()?, [3, 5, 7]);
    /// # Ok::<(), treefold::Error>(())
    /// ```
    pub fn to_context(&self, context: &Context) -> impl Future<Output = Result<DynArray>> + Send + use<> {
        let (is_there, context) = (self.context().is(context), context.clone());
        let array = if is_there { self.clone() } else { self.snapshot() };
        async move {
            array.check()?;
            if is_there {
                return Ok(array);
            }
            let (values, Validity { mask, nodata }) = (array.unmasked().sent_to(&context).await?, array.validity());
            let mask = match mask {
                Some(mask) => Some(mask.sent_to(&context).await?),
                None => None,
            };
            let constant = |bound: &DynArray| DynArray::new(&context, bound.dtype(), vec![], bound.program().cloned());
            let nodata = nodata.map(|test| NodataTest { bounds: test.bounds.iter().map(constant).collect(), ..test });
            Ok(values.with_validity(Validity { mask, nodata }))
        }
    }

    /// For an array that is not masked.
    async fn sent_to(&self, context: &Context) -> Result<DynArray> {
        let bytes = self.len() * self.dtype().size();
        let storage = match context.device() {
            Device::Gpu => Storage::on_gpu(self.sent_to_gpu(context.gpu()?, bytes).await?, bytes),
            _ => Storage::on_host(self.sent_to_host(Host::for_output(context, bytes)?).await?),
        };
        Ok(DynArray::from_storage(context, self.dtype(), self.shape(), Arc::new(storage)))
    }

    async fn sent_to_host(&self, mut host: Host) -> Result<Host> {
        let mut rest = host.bytes_mut().unwrap_or_default();
        for piece in self.pieces() {
            let bytes = piece?.read_into_start(rest).await?;
            rest = &mut rest[bytes..];
        }
        Ok(host)
    }

    async fn sent_to_gpu(&self, gpu: &Gpu, bytes: usize) -> Result<Buffer> {
        let buffer = gpu.allocate_for_upload(bytes as u64)?;
        let mut staging = Host::zeroed(bytes.min(PIECE_BYTES + WORD))?;
        let staging = staging.bytes_mut().unwrap_or_default();
        // What a piece leaves of its last word waits at the start for the next piece.
        let (mut written, mut waiting) = (0, 0);
        for piece in self.pieces() {
            let staged = waiting + piece?.read_into_start(&mut staging[waiting..]).await?;
            waiting = staged % WORD;
            gpu.write(&buffer, written, &staging[..staged - waiting])?;
            written += (staged - waiting) as u64;
            staging.copy_within(staged - waiting..staged, 0);
        }
        gpu.write(&buffer, written, &staging[..waiting]).map(|()| buffer)
    }

    /// Views that follow each other in row-major order.
    fn pieces(&self) -> impl Iterator<Item = Result<DynArray>> {
        let largest = self.context().gpu().map_or(u64::MAX, |gpu| gpu.caps.max_buffer).min(PIECE_BYTES as u64);
        let (most, ndim) = (largest as usize / self.dtype().size(), self.ndim());
        cut(self.shape(), move |region| region.outermost(0..ndim).filter(|_| region.len() > most))
            .map(|region| self.within(&region))
    }

    /// Gives the number of bytes.
    async fn read_into_start(self, out: &mut [u8]) -> Result<usize> {
        let bytes = self.len() * self.dtype().size();
        self.read_into(&mut out[..bytes]).await?;
        yield_now().await;
        Ok(bytes)
    }
}

impl<T: Element> Array<T> {
    /// See [`DynArray::to_context`].
    pub fn to_context(&self, context: &Context) -> impl Future<Output = Result<Array<T>>> + Send + use<T> {
        let sending = self.untyped.to_context(context);
        async { sending.await.map(Array::wrap) }
    }
}
