//! Feeding a kernel's running result, with the upload of each chunk overlapping the work on those before it.

use std::collections::VecDeque;
use std::sync::Arc;

use super::Intake;
use crate::array::Storage;
use crate::context::{Side, Work};
use crate::cpu::split;
use crate::exec::{CpuSource, Fold, Source};
use crate::gpu::Fence;
use crate::kernels::Sample;
use crate::numeric::{KeyRange, Nodata};
use crate::{Context, DType, DynArray, Error, Result};

/// Bytes in one upload, and between two fences.
pub(super) const CHUNK_BYTES: usize = 4 << 20;
/// Chunks that the GPU may be behind: one being computed, one being fetched, one being staged.
const CHUNKS_IN_FLIGHT: usize = 3;
/// Smaller pieces are gathered on the host, since a dispatch would cost more than their copy.
const GATHER_BYTES: usize = 128 << 10;

/// The input side of a stream. Every call gets the same `fold`.
pub(super) struct Feed {
    context: Context,
    dtype: DType,
    /// The keys that the fold leaves out by itself.
    nodata: Option<KeyRange>,
    /// Whether the GPU has been chosen for data from the host, which then all goes there.
    is_on_gpu: bool,
    /// Whether the GPU has had nothing yet, so that the CPU can take over if it fails.
    gpu_is_blank: bool,
    gathered: Vec<u8>,
    /// A byte for each gathered element, unless none of them came with a mask.
    gathered_mask: Option<Vec<u8>>,
    bytes_since_fence: usize,
    in_flight: VecDeque<Fence>,
    /// Set while a push is under way, so it stays set if that fails or is dropped and only part of its data counts.
    broken: Option<Error>,
}

impl Feed {
    pub(super) fn new(context: &Context, dtype: DType) -> Feed {
        let (gathered, in_flight) = Default::default();
        Feed {
            context: context.clone(),
            dtype,
            nodata: None,
            is_on_gpu: false,
            gpu_is_blank: true,
            gathered,
            gathered_mask: None,
            bytes_since_fence: 0,
            in_flight,
            broken: None,
        }
    }

    pub(super) fn context(&self) -> &Context {
        &self.context
    }

    pub(super) fn leave_out(&mut self, nodata: Nodata) -> Result<()> {
        nodata.keys(self.dtype).map(|keys| self.nodata = keys)
    }

    pub(super) fn check_dtype(&self, dtype: DType) -> Result<()> {
        match dtype == self.dtype {
            true => Ok(()),
            false => Err(Error::Type(format!("the stream takes {}, not {dtype}", self.dtype))),
        }
    }

    /// Adds elements at any alignment, with a mask of one byte for each.
    pub(super) async fn push_bytes(&mut self, intake: Intake<'_>, bytes: &[u8], mask: Option<&[u8]>) -> Result<()> {
        let (dtype, len) = (self.dtype, bytes.len() / self.dtype.size());
        if len * dtype.size() != bytes.len() {
            return Err(Error::Shape(format!("{} bytes are not a whole number of {dtype} elements", bytes.len())));
        }
        if let Some(mask) = mask.filter(|mask| mask.len() != len) {
            return Err(Error::Shape(format!("the mask has {} entries for {len} elements", mask.len())));
        }
        let fold = match intake {
            Intake::AnyOrder(fold) => fold,
            Intake::InOrder(segments) => {
                self.begin()?;
                let outcome = segments.add_bytes(&self.context, bytes, mask).await;
                return self.end(outcome);
            }
        };
        let (size, (name, operations)) = (bytes.len() as u64, fold.kernel());
        let work = Work { bytes: size, upload_bytes: size, download_bytes: 0, operations: operations * size };
        let side = self.for_host_data().choose(name, &|| dtype as u64, work, &|_| Ok(()))?;
        self.is_on_gpu = side == Side::Gpu;
        let bytes = &*dtype.normalised(bytes);
        self.begin()?;
        let outcome = match side {
            Side::Cpu => {
                self.add_on_cpu(fold, bytes, mask).await;
                Ok(())
            }
            Side::Gpu if bytes.len() < GATHER_BYTES => self.gather(fold, bytes, mask).await,
            Side::Gpu => self.upload(fold, bytes, mask).await,
        };
        self.end(outcome)
    }

    /// Adds the elements of an array or expression, with a mask of the same shape.
    pub(super) async fn push_array(
        &mut self,
        intake: Intake<'_>,
        array: &DynArray,
        mask: Option<&DynArray>,
    ) -> Result<()> {
        self.check_dtype(array.dtype())?;
        if !array.context().is(&self.context) {
            return Err(Error::ContextMismatch);
        }
        let array = mask.map_or_else(|| Ok(array.clone()), |mask| array.with_mask(mask))?;
        let fold = match intake {
            Intake::AnyOrder(fold) => fold,
            Intake::InOrder(segments) => {
                let flat = array.reshape([array.len()])?;
                self.begin()?;
                let outcome = segments.add(&flat).await;
                return self.end(outcome);
            }
        };
        // Nodata that the fold tests for anyway needs no mask.
        let sample = Some(Sample::of(&array)?).filter(|sample| sample.nodata == self.nodata);
        let source = sample.map_or_else(|| Sample::without_nodata(&array), Ok)?.source()?;
        self.begin()?;
        // Data that is on the GPU already is no reason to send the rest there, nor to be fetched because the rest is not.
        let is_resident = source.is_resident();
        let mut is_first = true;
        let outcome = loop {
            let context = if is_resident { self.context.clone() } else { self.for_host_data() };
            match fold.add(source.clone().placed_by(context)).await {
                Err(error) if is_first && self.starts_again(fold, &error) => is_first = false,
                outcome => break outcome,
            }
        };
        let outcome = match outcome {
            Ok(Side::Gpu) => {
                self.is_on_gpu |= !is_resident;
                self.gpu_is_blank = false;
                self.pace(array.len() * self.dtype.size()).await
            }
            other => other.map(drop),
        };
        self.end(outcome)
    }

    fn for_host_data(&self) -> Context {
        if self.is_on_gpu { self.context.on(Side::Gpu) } else { self.context.clone() }
    }

    /// Moves the stream to the CPU after a failure of the GPU, if that had got nothing but what is still at hand.
    fn starts_again(&mut self, fold: &mut (dyn Fold + 'static), error: &Error) -> bool {
        let starts_again = self.context.falls_back(error) && self.gpu_is_blank;
        if starts_again {
            fold.forget_gpu();
            self.is_on_gpu = false;
            self.in_flight.clear();
        }
        starts_again
    }

    async fn add_on_cpu(&mut self, fold: &mut (dyn Fold + 'static), bytes: &[u8], mask: Option<&[u8]>) {
        fold.add_on_cpu(self.context.cpu(), &CpuSource::from_bytes(self.dtype, bytes, mask)).await;
    }

    /// Hands over what is still gathered. The fold's result is complete after this.
    pub(super) async fn finish(mut self, intake: Intake<'_>) -> Result<()> {
        self.begin()?;
        match intake {
            Intake::AnyOrder(fold) if !self.gathered.is_empty() => self.upload_gathered(fold).await,
            _ => Ok(()),
        }
    }

    fn begin(&mut self) -> Result<()> {
        self.broken.clone().map_or(Ok(()), Err)?;
        self.broken = Some(Error::Argument("a push was dropped half-way, so the stream is incomplete".into()));
        Ok(())
    }

    fn end(&mut self, outcome: Result<()>) -> Result<()> {
        self.broken = outcome.clone().err();
        outcome
    }

    async fn gather(&mut self, fold: &mut (dyn Fold + 'static), bytes: &[u8], mask: Option<&[u8]>) -> Result<()> {
        if let Some(mask) = mask {
            let gathered_mask = self.gathered_mask.get_or_insert_default();
            gathered_mask.resize(self.gathered.len() / self.dtype.size(), 1);
            gathered_mask.extend(mask);
        }
        self.gathered.extend(bytes);
        if self.gathered.len() < 8 * GATHER_BYTES { Ok(()) } else { self.upload_gathered(fold).await }
    }

    async fn upload_gathered(&mut self, fold: &mut (dyn Fold + 'static)) -> Result<()> {
        let (bytes, mut mask) = (std::mem::take(&mut self.gathered), self.gathered_mask.take());
        if let Some(mask) = &mut mask {
            mask.resize(bytes.len() / self.dtype.size(), 1);
        }
        self.upload(fold, &bytes, mask.as_deref()).await
    }

    async fn upload(&mut self, fold: &mut (dyn Fold + 'static), bytes: &[u8], mask: Option<&[u8]>) -> Result<()> {
        if self.is_on_gpu {
            match self.add_on_gpu(fold, bytes, mask).await {
                Err(error) if self.starts_again(fold, &error) => {}
                outcome => return outcome.map(|()| self.gpu_is_blank = false),
            }
        }
        self.add_on_cpu(fold, bytes, mask).await;
        Ok(())
    }

    async fn add_on_gpu(&mut self, fold: &mut (dyn Fold + 'static), bytes: &[u8], mask: Option<&[u8]>) -> Result<()> {
        let (context, size) = (self.context.clone(), self.dtype.size());
        for chunk in split(0..bytes.len() / size, CHUNK_BYTES / size) {
            let values = resident(&context, self.dtype, &bytes[chunk.start * size..chunk.end * size])?;
            let mask = mask.map(|mask| resident(&context, DType::U8, &mask[chunk.clone()])).transpose()?;
            fold.add_on_gpu(context.gpu()?, &Source::new(&[&values], mask.as_ref())?)?;
            self.pace(chunk.len() * size).await?;
        }
        Ok(())
    }

    /// Submits each chunk's worth of work, and waits while the GPU is too far behind.
    async fn pace(&mut self, bytes: usize) -> Result<()> {
        self.bytes_since_fence += bytes;
        if self.bytes_since_fence < CHUNK_BYTES {
            return Ok(());
        }
        self.bytes_since_fence = 0;
        let gpu = self.context.gpu()?;
        self.in_flight.push_back(gpu.fence());
        if self.in_flight.len() >= CHUNKS_IN_FLIGHT
            && let Some(oldest) = self.in_flight.pop_front()
        {
            gpu.reached(oldest).await?;
        }
        Ok(())
    }
}

/// An array on the GPU alone, whatever the context's device.
fn resident(context: &Context, dtype: DType, bytes: &[u8]) -> Result<DynArray> {
    let storage = Storage::on_gpu(context.gpu()?.upload(bytes)?, bytes.len());
    Ok(DynArray::from_storage(context, dtype, &[bytes.len() / dtype.size()], Arc::new(storage)))
}
