//! Where `Device::Auto` runs a call or a job. The plan is pure: it opens nothing and moves nothing.

use super::cost::{Crew, Work};
use super::{CostModel, Side};

/// The kernels whose standing is remembered. One that is forgotten must earn its compile again.
const KERNELS: usize = 512;

/// A job of many calls over data in host memory, for [`Context::for_job`](crate::Context::for_job).
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Workload {
    /// The bytes that all its calls take from the host and give back to it.
    pub bytes: u64,
    /// Roughly their arithmetic: the sum of [`UnaryOp::cost`](crate::UnaryOp::cost) and its like over all elements.
    /// Exact statistics take about 12 for each byte.
    pub operations: u64,
    /// How many results are read.
    pub reads: u64,
    /// The threads that make the calls, each on a core of its own.
    pub threads: usize,
}

impl Workload {
    pub(super) fn demand(&self) -> (Work, Crew) {
        let Workload { bytes, operations, reads, threads } = *self;
        let threads = threads.max(1);
        let crew = Crew { cores: threads, callers: threads, waits: reads.div_ceil(threads as u64) };
        (Work { bytes, upload_bytes: bytes, download_bytes: 0, operations }, crew)
    }
}

/// The model, and what it has cost so far not to open the device or compile a kernel.
///
/// Nobody knows whether a call will come again. Paying for the set-up once waiting has cost as much takes at most twice
/// as long as knowing would.
#[derive(Debug)]
pub(super) struct Planner {
    pub(super) model: CostModel,
    /// The seconds that the GPU would have saved while it was closed.
    forgone_while_closed: f64,
    /// For each kernel, those that it would have saved; infinite once it is compiled. The most recent is last.
    forgone: Vec<(u64, f64)>,
}

impl Planner {
    pub(super) fn new(model: CostModel) -> Planner {
        Planner { model, forgone_while_closed: 0.0, forgone: Vec::new() }
    }

    /// Whether it is time to open the device, with `work` next.
    pub(super) fn opens_for(&mut self, work: Work, crew: Crew) -> bool {
        let saving = self.model.saving(work, crew);
        self.forgone_while_closed += saving.max(0.0);
        saving > 0.0 && self.forgone_while_closed > self.model.opening + self.model.compiling
    }

    /// The side for `work` once the device is open. `kernel` tells it from work that needs other pipelines.
    pub(super) fn side_for(&mut self, work: Work, crew: Crew, kernel: &dyn Fn() -> u64) -> Side {
        let saving = self.model.saving(work, crew);
        if saving <= 0.0 {
            return Side::Cpu;
        }
        let kernel = kernel();
        let known = self.forgone.iter().rposition(|(known, _)| *known == kernel);
        let forgone = saving + known.map_or(0.0, |at| self.forgone.remove(at).1);
        // Data that only the GPU has is not fetched to put off a compile.
        let pays = forgone > self.model.compiling || work.download_bytes > 0;
        self.forgone.drain(..usize::from(self.forgone.len() == KERNELS));
        self.forgone.push((kernel, if pays { f64::INFINITY } else { forgone }));
        if pays { Side::Gpu } else { Side::Cpu }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::DeviceClass;

    const MB: u64 = 1 << 20;
    const THREADS: [usize; 3] = [2, 8, 32];

    fn on_host(bytes: u64, operations: u64) -> impl Fn(usize) -> (Work, Crew) {
        move |cores| {
            (Work { bytes, upload_bytes: bytes, download_bytes: 0, operations }, Crew { cores, callers: 1, waits: 1 })
        }
    }

    fn on_both_sides(bytes: u64, operations: u64) -> impl Fn(usize) -> (Work, Crew) {
        move |cores| (Work { bytes, operations, ..Work::default() }, Crew { cores, callers: 1, waits: 1 })
    }

    fn gemm(side: u64) -> impl Fn(usize) -> (Work, Crew) {
        on_host(12 * side * side, 2 * side * side * side)
    }

    /// A raster of 10,980² pixels, in windows of 512².
    fn scene(bytes: u64, operations: u64) -> impl Fn(usize) -> (Work, Crew) {
        let pixels = 10_980 * 10_980;
        move |threads| {
            Workload { bytes: bytes * pixels, operations: operations * pixels, reads: pixels >> 18, threads }.demand()
        }
    }

    /// Where the last of so many runs of a job goes, in a new process.
    fn side(model: CostModel, (work, crew): (Work, Crew), runs: usize) -> char {
        let (mut planner, mut is_open, mut side) = (Planner::new(CostModel::default()), false, Side::Cpu);
        for _ in 0..runs {
            if !is_open && planner.opens_for(work, crew) {
                (planner.model, is_open) = (model, true);
            }
            side = if is_open { planner.side_for(work, crew, &|| 0) } else { Side::Cpu };
        }
        match (side, is_open) {
            (Side::Gpu, _) => 'G',
            (Side::Cpu, true) => 'c',
            (Side::Cpu, false) => '.',
        }
    }

    #[test]
    fn jobs_go_where_they_are_faster_on_each_machine() {
        // A letter for each of 2, 8 and 32 threads, with a discrete GPU and then an integrated one. `G` is the GPU, `c`
        // the CPU, and `.` the CPU without a look at the GPU.
        type Job<'a> = &'a dyn Fn(usize) -> (Work, Crew);
        let jobs: [(&str, Job, usize, &str); 13] = [
            ("a small sum, again and again", &on_both_sides(4096, 2048), 100_000, "... ..."),
            ("a sum of host memory", &on_host(8192 * MB, 4096 * MB), 1, "... ..."),
            ("statistics of host memory", &on_host(8192 * MB, 12 * 8192 * MB), 1, "... ..."),
            ("statistics of a scene", &scene(4, 48), 100, "... ..."),
            ("statistics of its NDVI", &scene(4, 64), 100, "... ..."),
            ("its NDVI, written", &scene(8, 16), 100, "... ..."),
            ("a formula of 1,000 operations over it", &scene(8, 1000), 1, "G.. G.."),
            ("one of 20,000", &scene(8, 20_000), 1, "GGG GGc"),
            ("GEMM of 1,024, once", &gemm(1024), 1, "... ..."),
            ("GEMM of 1,024, a thousand times", &gemm(1024), 1000, "GG. GG."),
            ("GEMM of 8,192", &gemm(8192), 1, "GGG GGc"),
            ("a sum of resident data, a hundred times", &on_both_sides(1024 * MB, 512 * MB), 100, "GGG Gcc"),
            ("its statistics", &on_both_sides(1024 * MB, 12 * 1024 * MB), 100, "GGG GGc"),
        ];
        for (name, job, runs, expected) in jobs {
            let row = |is_integrated| {
                let model = CostModel::of_device(DeviceClass::Amd, is_integrated);
                String::from_iter(THREADS.map(|threads| side(model, job(threads), runs)))
            };
            assert_eq!(format!("{} {}", row(false), row(true)), expected, "{name}");
        }
    }

    #[test]
    fn the_type_of_a_gpu_counts_and_not_its_maker() {
        for is_integrated in [false, true] {
            let [amd, intel, other] = [DeviceClass::Amd, DeviceClass::Intel, DeviceClass::Other]
                .map(|class| CostModel::of_device(class, is_integrated));
            assert_eq!([amd, intel], [other; 2]);
        }
    }

    #[test]
    fn data_on_the_gpu_alone_stays_there() {
        let (work, crew) = on_both_sides(4 * MB, 2 * MB)(2);
        let side = |work| Planner::new(CostModel::default()).side_for(work, crew, &|| 0);
        assert_eq!([work, Work { download_bytes: 4 * MB, ..work }].map(side), [Side::Cpu, Side::Gpu]);
    }

    #[test]
    fn each_kernel_earns_its_own_compile() {
        let mut planner = Planner::new(CostModel::default());
        // The GPU saves 19 ms of it, and a compile takes 50.
        let (work, crew) = gemm(1024)(2);
        let sides = [1, 2, 1, 1, 2, 1].map(|kernel| planner.side_for(work, crew, &|| kernel));
        assert_eq!(sides, [Side::Cpu, Side::Cpu, Side::Cpu, Side::Gpu, Side::Cpu, Side::Gpu]);
    }
}
