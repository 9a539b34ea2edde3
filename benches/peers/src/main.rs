//! Times other WebGPU libraries on the work of treefold's benchmarks: data resident, read-back included, warm.
//!
//! `cargo run --release -- [reduce] [arrays] [gemm] [oxigdal] [lampshade] [numr]`
//!
//! Burn and oxigdal-gpu take long to build; `--no-default-features` leaves them out.

#[cfg(feature = "burn")]
mod with_burn;
mod with_lampshade;
mod with_numr;
#[cfg(feature = "oxigdal-gpu")]
mod with_oxigdal;

use std::hint::black_box;
use std::time::{Duration, Instant};

const LEN: usize = 1 << 24;

/// Prints the best of several runs, as treefold's own harness does.
fn time<R>(name: &str, mut job: impl FnMut() -> R) {
    let mut run = || {
        let start = Instant::now();
        black_box(job());
        start.elapsed()
    };
    let first = run();
    let (began, mut best, mut runs) = (Instant::now(), Duration::MAX, 0);
    while runs < 5 || began.elapsed() < Duration::from_millis(250) {
        best = best.min(run());
        runs += 1;
    }
    println!("  {name:52} {:10.3} ms (first call {:.0} ms)", best.as_secs_f64() * 1e3, first.as_secs_f64() * 1e3);
}

/// Seeded values, uniform in [-1, 1).
fn uniform(len: usize) -> Vec<f32> {
    let mut state = 1u64;
    let mut next = || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f32 / (1 << 23) as f32 - 1.0
    };
    (0..len).map(|_| next()).collect()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let chosen: Vec<String> = std::env::args().skip(1).collect();
    let wants = |name: &str| chosen.is_empty() || chosen.iter().any(|choice| choice == name);
    #[cfg(feature = "burn")]
    with_burn::run(&wants);
    #[cfg(feature = "oxigdal-gpu")]
    if wants("oxigdal") {
        with_oxigdal::run()?;
    }
    if wants("lampshade") {
        with_lampshade::run()?;
    }
    if wants("numr") {
        with_numr::run()?;
    }
    Ok(())
}
