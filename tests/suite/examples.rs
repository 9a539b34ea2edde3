//! The programs of `examples/`, on problems besides their own.

#[path = "../../examples/all_adapters.rs"]
mod all_adapters;
#[path = "../../examples/auto_exposure.rs"]
mod auto_exposure;
#[path = "../../examples/bounding_box.rs"]
mod bounding_box;
#[path = "../../examples/conjugate_gradients.rs"]
mod conjugate_gradients;
#[path = "../../examples/cosine_search.rs"]
mod cosine_search;
#[path = "../../examples/k_means.rs"]
mod k_means;

use conjugate_gradients::solve;
use rand::Rng;
use treefold::{Context, Result, SparseMatrix, Wait};

use crate::support::{cpu, gpu, rng};

fn diagonal(ctx: &Context, values: &[f32]) -> Result<SparseMatrix> {
    let positions: Vec<_> = (0..values.len()).collect();
    ctx.sparse_coo([values.len(); 2], &positions, &positions, values)
}

#[test]
fn conjugate_gradients_stand_still_once_the_residual_is_zero() -> Result<()> {
    let mut rng = rng(1);
    let random: Vec<f32> = (0..64).map(|_| rng.random_range(-1.0..1.0)).collect();
    let scaled = |scale: f32| random.iter().map(|value| value * scale).collect();
    let three_values: Vec<f32> = (0..64).map(|index| [1.0, 2.0, 8.0][index % 3]).collect();
    for ctx in [cpu(), gpu()] {
        for entries in [&[2.0; 64][..], &three_values] {
            for b in [vec![1.0; 64], scaled(1.0), scaled(1e-30), scaled(1e30), vec![0.0; 64]] {
                let (x, iterations) = solve(&diagonal(ctx, entries)?, &ctx.array(&b)?)?.expect("it converges");
                let bound = 1e-5 * b.iter().fold(0f32, |greatest, value| greatest.max(value.abs()));
                for ((x, b), entry) in x.to_vec().wait()?.into_iter().zip(&b).zip(entries) {
                    assert!((x - b / entry).abs() <= bound, "{x} for {b} / {entry} on {ctx:?}");
                }
                assert!(iterations <= 25, "{iterations}");
            }
        }
    }
    Ok(())
}

#[test]
fn conjugate_gradients_solve_poissons_equation_and_admit_failure() -> Result<()> {
    let a = conjugate_gradients::laplacian(cpu())?;
    let mut rng = rng(2);
    let expected: Vec<f32> = (0..a.shape()[0]).map(|_| rng.random()).collect();
    let (x, _) = solve(&a, &a.matmul(&cpu().array(&expected)?)?.typed()?)?.expect("it converges");
    assert!(x.to_vec().wait()?.iter().zip(&expected).all(|(x, expected)| (x - expected).abs() < 1e-3));

    assert!(solve(&diagonal(cpu(), &[0.0; 2])?, &cpu().array(&[1.0, 2.0])?)?.is_none());
    assert!(conjugate_gradients::main().is_ok());
    Ok(())
}

#[test]
fn statistics_split_over_devices_merge_to_those_of_the_whole() -> Result<()> {
    let mut rng = rng(3);
    let values: Vec<i32> = (0..90_000).map(|_| rng.random_range(-1 << 20..1 << 20)).collect();
    let tile = |index: usize| values[index * 1000..][..1000].iter().map(|&value| value as f32).collect();
    let found = all_adapters::open_all()?;
    assert!(found.iter().all(|ctx| ctx.device_info().kind() == "gpu"));
    let merged = |contexts: &[Context]| {
        let parts = all_adapters::summarise(contexts, 90, tile)?;
        parts.iter().try_fold(treefold::Summary::empty(treefold::DType::F32), |mut whole, part| {
            whole.merge(part).map(|()| whole)
        })
    };
    let whole = merged(&found)?;
    assert_eq!((whole.count(), whole.sum()), (90_000, values.iter().map(|&value| f64::from(value)).sum::<f64>()));
    assert_eq!(merged(&[found[0].clone(), gpu().clone(), cpu().clone()])?, whole);
    all_adapters::main()
}

#[test]
fn a_bounding_box_follows_the_particles_with_no_submit_or_read_back() -> Result<()> {
    let (app, mut rng) = (crate::interop::App::new(), rng(3));
    let mut particles: Vec<bounding_box::Particle> =
        (0..70_001).map(|_| rng.random::<[[i16; 4]; 2]>().map(|vector| vector.map(f32::from))).collect();
    let scene = bounding_box::Scene::new(&app.ctx, &app.device, &app.queue, &particles)?;
    for _ in 0..3 {
        let (before, mut encoder) = (app.ctx.counters(), app.device.create_command_encoder(&Default::default()));
        scene.encode_frame(&mut encoder)?;
        app.queue.submit([encoder.finish()]);
        let costs = |of: treefold::Counters| (of.submits, of.bytes_downloaded, of.bytes_requested, of.pipeline_misses);
        assert_eq!(costs(app.ctx.counters()), costs(before));

        for [position, velocity] in &mut particles {
            position.iter_mut().zip(velocity).for_each(|(position, velocity)| *position += *velocity);
        }
        let along = |axis: usize| particles.iter().map(move |particle| particle[0][axis]);
        let corner = |pick: fn(f32, f32) -> f32| [0, 1, 2, 3].map(|axis| along(axis).reduce(pick).unwrap());
        assert_eq!(app.contents(scene.bounds.output()), [corner(f32::min), corner(f32::max)].concat());
    }
    assert!(bounding_box::main().is_ok());
    Ok(())
}

#[test]
fn an_exposure_follows_the_light_with_no_submit_or_read_back() -> Result<()> {
    let app = crate::interop::App::new();
    let renderer = auto_exposure::Renderer::new(&app.ctx, &app.device, [203, 117])?;
    let texels = |texels: treefold::Texels| app.ctx.array_from_texture(texels)?.cast::<f32>()?.to_vec().wait();
    let mut limited_by_highlights = Vec::new();
    for lighting in [[1f32, 0.0, 0.0, 0.0], [300.0, 40.0, 20.0, 30.0], [0.01, 9.0, 100.0, 60.0], [0.02, 0.01, 9.0, 9.0]]
    {
        app.fill(&renderer.lighting, &lighting);
        let (before, mut encoder) = (app.ctx.counters(), app.device.create_command_encoder(&Default::default()));
        renderer.encode_frame(&mut encoder)?;
        app.queue.submit([encoder.finish()]);
        let costs = |of: treefold::Counters| (of.submits, of.bytes_downloaded, of.bytes_requested, of.pipeline_misses);
        assert_eq!(costs(app.ctx.counters()), costs(before));

        let radiance: Vec<f64> = texels((&renderer.radiance).into())?.into_iter().map(f64::from).collect();
        let mut luminance: Vec<_> =
            radiance.chunks(4).map(|at| 0.2126 * at[0] + 0.7152 * at[1] + 0.0722 * at[2]).collect();
        luminance.sort_by(f64::total_cmp);
        let quantile = |probability: f64| {
            let rank = probability * (luminance.len() - 1) as f64;
            luminance[rank as usize] * (1.0 - rank.fract()) + luminance[rank as usize + 1] * rank.fract()
        };
        let (by_median, by_highlights) = (0.18 / quantile(0.5), 1.0 / quantile(0.98));
        limited_by_highlights.push(by_highlights < by_median);
        let expected = by_median.min(by_highlights);
        let exposure = app.ctx.array_from_wgpu(treefold::DType::F32, &[1], renderer.exposure.output().clone())?;
        let exposure = f64::from(exposure.typed::<f32>()?.get(&[0]).wait()?);
        assert!((exposure / expected - 1.0).abs() < 1e-5, "{exposure} is not {expected} under {lighting:?}");

        // The same frame's last pass has used it. Near white, the levels of sRGB lie 0.009 apart.
        for (shown, scene) in texels((&renderer.screen).into())?.chunks(4).zip(radiance.chunks(4)) {
            assert!((f64::from(shown[1]) - (expected * scene[1]).min(1.0)).abs() < 0.01, "{shown:?} for {scene:?}");
        }
    }
    assert!(limited_by_highlights.contains(&true) && limited_by_highlights.contains(&false));
    assert!(auto_exposure::main().is_ok());
    Ok(())
}

#[test]
fn k_means_finds_separate_clusters_without_a_table_of_all_distances() -> Result<()> {
    let (count, clusters, mut rng) = (8000, 1000, rng(4));
    let centre = |cluster: usize| [cluster % 32, cluster / 32].map(|step| 10.0 * step as f32);
    let points: Vec<f32> = (0..count).flat_map(|at| centre(at % clusters)).map(|at| at + rng.random::<f32>()).collect();
    let on_gpu = crate::support::request(treefold::Device::Gpu).wait()?;
    for ctx in [cpu(), &on_gpu] {
        let array = ctx.array(&points)?.reshape([count, 2])?;
        let (centres, labels) = k_means::cluster(&array, array.slice_axis(0, ..clusters)?)?;
        assert!(labels.to_vec().wait()?.into_iter().eq((0..count).map(|at| (at % clusters) as i64)));
        for (at, found) in centres.to_vec().wait()?.into_iter().enumerate() {
            assert!((found - points[at..].iter().step_by(2 * clusters).sum::<f32>() / 8.0).abs() < 1e-3);
        }
    }
    // The pool still holds every buffer that was made.
    let counters = on_gpu.counters();
    assert!(counters.bytes_in_use + counters.bytes_pooled < (4 * count * clusters / 2) as u64, "{counters:?}");
    assert!(counters.bytes_downloaded < 8 * count as u64 + 20_000);
    k_means::main()
}

#[test]
fn a_cosine_search_finds_the_nearest_directions() -> Result<()> {
    let mut rng = rng(5);
    let values: Vec<f32> = (0..3002 * 16).map(|_| rng.random_range(-1.0..1.0)).collect();
    let (queries, rows) = values.split_at(2 * 16);
    let dot = |a: &[f32], b: &[f32]| a.iter().zip(b).map(|(&a, &b)| f64::from(a) * f64::from(b)).sum::<f64>();
    let best = |query: &[f32]| {
        let mut all: Vec<_> = rows.chunks(16).map(|row| dot(query, row) / dot(row, row).sqrt()).zip(0i64..).collect();
        all.sort_by(|a, b| b.0.total_cmp(&a.0));
        all.into_iter().take(10).map(|pair| pair.1)
    };
    for ctx in [cpu(), gpu()] {
        let collection = ctx.array(rows)?.reshape([3000, 16])?.l2_normalize().run()?;
        let (_, indices) = cosine_search::search(&collection, &ctx.array(queries)?.reshape([2, 16])?, 10)?;
        assert_eq!(indices.to_vec().wait()?, Vec::from_iter(queries.chunks(16).flat_map(best)));
    }
    cosine_search::main()
}
