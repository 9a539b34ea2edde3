//! Times each kernel beside its ceiling, measured in the same run.
//!
//! `cargo bench -- [--device gpu|cpu] [--size LOG2] [--class NAME] [--only TEXT] [--timestamps] [--json] [--list] [FAMILY]...`

mod auto;
mod axes;
mod ceiling;
mod filter;
mod gemm;
mod harness;
mod histogram;
mod map;
mod ordering;
mod own_operators;
mod quantile;
mod recording;
mod reduce;
mod resample;
mod scan;
mod segmented;
mod sparse;
mod textures;
mod vectors;

use harness::Bench;

type Family = fn(&Bench) -> treefold::Result<()>;

const FAMILIES: &[(&str, Family)] = &[
    // One line for each family.
    ("gemm", gemm::run),
    ("gemv", gemm::vectors),
    ("gemm-shapes", gemm::shapes),
    ("gemm-types", gemm::types),
    ("map", map::expressions),
    ("views", map::views),
    ("own", own_operators::run),
    ("textures", textures::run),
    ("histogram", histogram::run),
    ("quantile", quantile::run),
    ("axes", axes::run),
    ("scan", scan::run),
    ("filter", filter::run),
    ("sort", ordering::sorts),
    ("index", ordering::indexing),
    ("order-axes", ordering::along_axis),
    ("resample", resample::run),
    ("vectors", vectors::run),
    ("segmented", segmented::run),
    ("reduce", reduce::reduce),
    ("awkward", reduce::awkward),
    ("stream", reduce::stream),
    ("sparse", sparse::run),
    ("recording", recording::run),
    ("auto", auto::run),
];

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let options = harness::Options::from_args()?;
    if let Some(unknown) = options.families.iter().find(|wanted| FAMILIES.iter().all(|(name, _)| name != wanted)) {
        let names: Vec<_> = FAMILIES.iter().map(|family| family.0).collect();
        return Err(format!("no family is called `{unknown}`; there are {}", names.join(", ")).into());
    }
    if options.list {
        FAMILIES.iter().for_each(|(name, _)| println!("{name}"));
        return Ok(());
    }
    let mut failures = 0;
    for &device in &options.devices {
        let bench = Bench::open(device, &options)?;
        for (name, run) in FAMILIES {
            if options.families.is_empty() || options.families.iter().any(|wanted| wanted == name) {
                run(&bench).unwrap_or_else(|error| bench.fail(name, error));
            }
        }
        failures += bench.failures.get();
    }
    if failures > 0 { Err(format!("{failures} of the jobs failed").into()) } else { Ok(()) }
}
