//! Carrying out the plan of `Device::Auto`: opening the GPU when it pays, and leaving it when it fails.

use std::sync::atomic::Ordering;

use super::cost::{Crew, Work};
use super::{Context, Device, Side, Workload};
use crate::gpu::Gpu;
use crate::task::lock;
use crate::{Error, Result};

impl Context {
    /// This context for the calls of one job. Under [`Device::Auto`] it chooses their side once, for all of them, so that
    /// the set-up of the GPU is weighed against the whole job, and every piece is rounded alike.
    ///
    /// Arrays made by the result keep that side, and mix freely with those of this context. If the GPU fails, its calls
    /// fail too, and [`Context::falls_back`] says whether to start the job again.
    ///
    /// ```
    /// use treefold::{Context, DType, Device, Wait, Workload};
    ///
    /// let mut tiles = Workload::default();
    /// (tiles.bytes, tiles.operations, tiles.reads, tiles.threads) = (1 << 20, 12 << 20, 1, 1);
    /// let ctx = Context::new(Device::Auto).wait()?.for_job(tiles);
    /// let mut stream = ctx.stats_stream(DType::U8);
    /// stream.push_all((0..16).map(|_| [7u8; 1 << 16])).wait()?;
    /// assert_eq!(stream.finish().wait()?.mean(), Some(7.0));
    /// # Ok::<(), treefold::Error>(())
    /// ```
    #[must_use]
    pub fn for_job(&self, job: Workload) -> Context {
        let (work, crew) = job.demand();
        // Jobs that do the same to each byte are taken to need the same kernels.
        self.on(self.plan(work, crew, &|| job.operations / job.bytes.max(1)))
    }

    /// Whether every call runs on the GPU: under [`Device::Gpu`], or in a [job](Context::for_job) that has chosen it.
    pub fn keeps_to_gpu(&self) -> bool {
        self.0.device == Device::Gpu || self.1 == Some(Side::Gpu)
    }

    /// Whether work that failed with `error` should be done again, because [`Device::Auto`] now runs it on the CPU. That
    /// is so when the driver refused a kernel or lost the device; the context then stays away from its GPU for good.
    ///
    /// Calls do this by themselves. A [job](Context::for_job) asks the context that it came from, and at most once.
    pub fn falls_back(&self, error: &Error) -> bool {
        let falls_back = self.0.device == Device::Auto
            && self.1.is_none()
            && matches!(error, Error::Driver(_) | Error::DeviceLost(_));
        if falls_back && !self.0.has_left_gpu.swap(true, Ordering::Relaxed) {
            tracing::warn!(%error, "using the CPU from now on");
        }
        falls_back
    }

    /// Runs `attempt`, and once more if the context [falls back](Context::falls_back).
    #[cfg(feature = "reduce")]
    pub(crate) async fn or_on_cpu<T, F: Future<Output = Result<T>>>(self, attempt: impl Fn() -> F) -> Result<T> {
        let mut is_first = true;
        loop {
            match crate::task::caught(attempt()).await {
                Err(error) if is_first && self.falls_back(&error) => is_first = false,
                outcome => return outcome,
            }
        }
    }

    /// This context, with all its calls on one side.
    pub(crate) fn on(&self, side: Side) -> Context {
        Context(self.0.clone(), Some(side))
    }

    /// This context, with each call on the side that suits it.
    #[cfg(feature = "reduce")]
    pub(crate) fn unplaced(&self) -> Context {
        Context(self.0.clone(), None)
    }

    fn opens_for(&self, work: Work, crew: Crew) -> bool {
        lock(&self.0.planner).opens_for(work, crew)
    }

    fn crew_for(&self, work: Work) -> Crew {
        Crew { cores: self.cpu().busy_threads(work.bytes / 4), callers: 1, waits: 1 }
    }

    /// Decides where a call runs. `kernel` tells it from others of that name, and `gpu_can` says why the GPU cannot do
    /// it, if so.
    pub(crate) fn choose(
        &self,
        call: &'static str,
        kernel: &dyn Fn() -> u64,
        work: Work,
        gpu_can: &dyn Fn(&Gpu) -> Result<()>,
    ) -> Result<Side> {
        let side = match self.plan(work, self.crew_for(work), &|| kernel() ^ crate::numeric::checksum(call.as_bytes()))
        {
            Side::Gpu if self.0.device == Device::Gpu => gpu_can(self.gpu()?).map(|()| Side::Gpu)?,
            Side::Gpu if gpu_can(self.gpu()?).is_ok() => Side::Gpu,
            _ => Side::Cpu,
        };
        self.count(call, side, work.bytes);
        Ok(side)
    }

    pub(crate) fn count(&self, call: &'static str, side: Side, bytes: u64) {
        tracing::debug!(call, ?side, bytes, "call");
        let calls = if side == Side::Gpu { &self.0.gpu_calls } else { &self.0.cpu_calls };
        calls.fetch_add(1, Ordering::Relaxed);
    }

    fn plan(&self, work: Work, crew: Crew, kernel: &dyn Fn() -> u64) -> Side {
        match (self.0.device, self.1) {
            (Device::Gpu, _) => return Side::Gpu,
            (_, Some(side)) => return side,
            _ if self.0.has_left_gpu.load(Ordering::Relaxed) => return Side::Cpu,
            _ => {}
        }
        let is_wanted = self.0.gpu.get().is_some() || self.opens_for(work, crew);
        // Opening brings the figures of the real device, so the plan is made with those.
        match is_wanted && self.usable_gpu().is_ok() {
            true => lock(&self.0.planner).side_for(work, crew, kernel),
            false => Side::Cpu,
        }
    }

    /// The GPU, opened if need be, unless `Device::Auto` has left it or finds it lost.
    pub(crate) fn usable_gpu(&self) -> Result<&Gpu> {
        let gpu = self.opened_gpu()?;
        match self.0.device == Device::Auto && (gpu.is_lost() || self.0.has_left_gpu.load(Ordering::Relaxed)) {
            true => Err(Error::NoAdapter("this context has left its GPU".into())),
            false => Ok(gpu),
        }
    }
}

#[cfg(test)]
mod tests {
    use crate::{Bins, Context, CostModel, DType, Device, Error, Limits, Wait, Workload};

    const LEN: usize = 1 << 16;

    /// All but the smallest work goes to the GPU, which compiles nothing.
    fn with_a_broken_compiler() -> Context {
        let eager = CostModel { cpu_bandwidth: 1e5, ..CostModel::default() };
        let ctx = Context::new(Device::Auto).cost_model(eager).poison(true).wait().unwrap();
        ctx.opened_gpu().expect("the tests need an adapter").refuse_compiles();
        ctx
    }

    /// One for the CPU, one that is gathered for the GPU, one that is uploaded, and one after the failure.
    fn pieces() -> [Vec<f32>; 4] {
        [10, 10_000, LEN - 10_020, 10].map(|len| vec![2.0; len])
    }

    #[test]
    fn a_failed_compile_falls_back_in_every_kind_of_call() {
        let calls: [fn(&Context) -> crate::Result<f64>; 10] = [
            |ctx| ctx.array(vec![2f32; LEN])?.sum().wait(),
            |ctx| ctx.array(vec![2f32; LEN])?.asum().wait(),
            |ctx| Ok(ctx.array(vec![2f32; LEN])?.stats().wait()?.sum()),
            |ctx| Ok(ctx.array(vec![2f32; LEN])?.median().wait()? * LEN as f64),
            |ctx| Ok(2.0 * ctx.array(vec![2f32; LEN])?.histogram(1).wait()?.counts()[0] as f64),
            |ctx| Ok((ctx.array(vec![1f32; LEN])? * 2.0).to_vec().wait()?.into_iter().map(f64::from).sum()),
            |ctx| {
                let mut x = ctx.array(vec![1f32; LEN])?;
                x += 1.0;
                x.sum().wait()
            },
            |ctx| {
                let ones = ctx.array(vec![1f32; LEN])?.reshape([256, 256])?;
                Ok(ones.matmul(&ones)?.sum().wait()? / 128.0)
            },
            |ctx| {
                let mut stream = ctx.stats_stream(DType::F32);
                stream.push_all(pieces()).wait()?;
                let summary = stream.finish().wait()?;
                Ok(summary.sum() + summary.nodata_count() as f64)
            },
            |ctx| {
                let mut stream = ctx.histogram_stream(DType::F32, Bins::edges([0.0, 4.0]))?;
                stream.push_all(pieces()).wait()?;
                let histogram = stream.finish().wait()?;
                Ok((2 * histogram.counts()[0] + histogram.nodata_count()) as f64)
            },
        ];
        for (index, call) in calls.into_iter().enumerate() {
            let ctx = with_a_broken_compiler();
            assert_eq!(call(&ctx), Ok(2.0 * LEN as f64), "call {index}");
            assert!(ctx.counters().gpu_calls > 0 && ctx.counters().dispatches == 0, "call {index}");
        }
    }

    #[test]
    fn a_failed_compile_falls_back_in_a_call_that_was_put_off() {
        for is_write in [false, true] {
            let ctx = with_a_broken_compiler();
            let mut x = ctx.linspace::<f32>(2.0, 2.0, 64 * LEN).unwrap();
            if is_write {
                x += 1.0
            } else {
                x = (x + 1.0).eval().unwrap()
            }
            assert_eq!((ctx.counters().gpu_calls, ctx.counters().cpu_calls), (1, 0));
            assert_eq!((x.get(&[-1]).wait(), ctx.counters().cpu_calls), (Ok(3.0), 1));
        }
    }

    #[test]
    fn a_job_starts_again_on_the_cpu() {
        let ctx = with_a_broken_compiler();
        let job = Workload { bytes: 4 * LEN as u64, ..Workload::default() };
        let run = || ctx.for_job(job).array(vec![1f32; LEN])?.sum().wait();
        let error = run().unwrap_err();
        assert!(matches!(error, Error::Driver(_)) && ctx.falls_back(&error));
        assert_eq!(run(), Ok(LEN as f64));
        assert!(!ctx.falls_back(&Error::Empty));
    }

    #[test]
    fn stored_speeds_decide_whether_to_open_the_gpu() {
        let folder = tempfile::tempdir().unwrap();
        let opens = || {
            let ctx = Context::new(Device::Auto).tunings_folder(folder.path()).wait().unwrap();
            assert_eq!(ctx.array(vec![1f32; LEN]).unwrap().sum().wait(), Ok(LEN as f64));
            ctx.0.gpu.get().is_some()
        };
        assert!(!opens());
        let slow_cpu = "treefold tunings 1\ndevice any\ncost 1 1000000000 1000000000 1 1000000000 1\nend\n";
        std::fs::write(folder.path().join("tunings-0.txt"), slow_cpu).unwrap();
        assert!(opens());
    }

    #[test]
    fn the_call_that_opens_the_gpu_heeds_its_bindings() {
        let eager = CostModel { cpu_bandwidth: 1e5, ..CostModel::default() };
        let ctx = Context::new(Device::Auto).cost_model(eager).limits(Limits::Tiny).wait().unwrap();
        let rows = (0..6).map(|_| ctx.array([0f32, 1.0].repeat(LEN)).unwrap().reshape([LEN, 2]).unwrap());
        let normalised = rows.reduce(|a, b| a + b).unwrap().layer_norm().epsilon(0.0).run().unwrap();
        assert_eq!(normalised.max().wait(), Ok(1.0));
        assert!(ctx.usable_gpu().is_ok(), "no kernel was refused");
    }

    #[test]
    fn work_for_the_cpu_does_not_open_the_gpu() {
        let ctx = Context::new(Device::Auto).cost_model(CostModel::default()).threads(2).wait().unwrap();
        let x = ctx.array(vec![1f32; 1 << 22]).unwrap();
        assert_eq!((&x * 2.0).eval().unwrap().stats().wait().unwrap().mean(), Some(2.0));
        let scene = ctx.for_job(Workload { bytes: 1 << 30, operations: 12 << 30, reads: 1, threads: 2 });
        assert_eq!(scene.array(&[1u8, 2]).unwrap().sum().wait(), Ok(3));
        ctx.synchronize().wait().unwrap();
        assert!(ctx.counters().gpu_calls == 0 && ctx.0.gpu.get().is_none());

        let heavy = ctx.for_job(Workload { bytes: 1 << 30, operations: 1 << 40, reads: 1, threads: 2 });
        assert_eq!(heavy.array(&[1u8, 2]).unwrap().sum().wait(), Ok(3));
        assert_eq!(ctx.counters().gpu_calls, 1, "the tests need an adapter");
    }
}
