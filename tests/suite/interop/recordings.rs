//! Calls that are recorded once, and run on other inputs.

use treefold::{Array, Context, DynArray, Error, Result, Wait, s};

use super::{App, read, whole_numbers, zip};
use crate::support::{all_contexts, cpu, gpu, request};

fn gpus() -> impl Iterator<Item = &'static Context> {
    all_contexts().into_iter().filter(|ctx| ctx.device() == treefold::Device::Gpu)
}

pub fn refusal<T>(outcome: Result<T>) -> String {
    match outcome {
        Err(Error::Argument(message)) => message,
        other => panic!("{:?}", other.map(drop)),
    }
}

#[test]
fn every_family_gives_in_a_recording_what_its_calls_give_on_the_cpu() -> Result<()> {
    const SIDE: usize = 150;
    let positions: Vec<_> = (0..SIDE).collect();
    let shifted: Vec<_> = (0..SIDE).map(|row| row * 7 % SIDE).collect();
    let chain = |x: &Array<f32>, gain: &Array<f32>| -> Result<Vec<DynArray>> {
        let (ctx, scaled) = (x.context(), x * gain);
        let sparse = ctx.sparse_coo([SIDE; 2], &positions, &shifted, &whole_numbers(9, SIDE))?;
        let mut many = scaled.clone();
        for row in 0..20 {
            many = &many + x.slice(s![row])?;
        }
        Ok(vec![
            scaled.sum().to_array()?.into(),
            scaled.min_max().nodata(0).to_array()?.filled(0f32)?.into(),
            scaled.argmax().to_array()?.into(),
            scaled.sum_axis(0)?.into(),
            scaled.matmul(&x.transpose()?)?.into(),
            sparse.matmul(&scaled)?,
            x.slice(s![3])?.dot(&scaled.slice(s![5])?).to_array()?.into(),
            (ctx.linspace::<f32>(1.0, SIDE as f64, SIDE)? + many).eval()?.into(),
        ])
    };
    for ctx in gpus() {
        let (mut x, mut gain) = (ctx.zeros::<f32>([SIDE; 2])?, ctx.zeros::<f32>([])?);
        let recording = ctx.record(|| chain(&x, &gain))?;
        for round in 1..=3 {
            let on = |ctx: &Context| ctx.array(whole_numbers(round, SIDE * SIDE))?.reshape([SIDE; 2]);
            x.view_mut().assign(on(ctx)?)?;
            gain.view_mut().fill(round as f32)?;
            recording.run()?;
            let expected = chain(&on(cpu())?, &cpu().full([], round as f32)?)?;
            for (index, (found, expected)) in recording.output().iter().zip(expected).enumerate() {
                assert!(found.to_bytes().wait()? == expected.to_bytes().wait()?, "{index} in {round} on {ctx:?}");
            }
        }
    }
    Ok(())
}

#[test]
fn a_write_in_place_carries_over_and_what_is_made_inside_starts_anew() -> Result<()> {
    for ctx in gpus() {
        let (start, ramp) = (whole_numbers(1, 40_001), whole_numbers(2, 40_001));
        let (mut a, mut b) = (ctx.array(&start)?, ctx.array(&ramp)?);
        let step = ctx.record(|| {
            let (mut fresh, mut zeros, mut scratch) = (ctx.array(&ramp)?, ctx.zeros::<f32>([ramp.len()])?, b.clone());
            fresh += &a;
            zeros += &fresh;
            scratch += 1.0;
            let sum = &a + &b;
            a.view_mut().assign(&b)?;
            b.view_mut().assign(sum)?;
            Ok((zeros, scratch))
        })?;
        assert_eq!(read(&a), start);
        assert!(refusal(step.output().0.to_vec().wait()).contains("has not run"));
        let (mut expected, mut earlier) = ((start, ramp.clone()), None);
        for _ in 0..4 {
            step.run()?;
            let made = zip(&ramp, &expected.0, |a, b| a + b);
            assert_eq!(
                (read(&step.output().0), read(&step.output().1)),
                (made.clone(), zip(&expected.1, &ramp, |b, _| b + 1.0))
            );
            if let Some((reading, made)) = earlier.replace((step.output().0.to_vec(), made)) {
                assert_eq!(reading.wait()?, made);
            }
            expected = (expected.1.clone(), zip(&expected.0, &expected.1, |a, b| a + b));
            assert_eq!((read(&a), read(&b)), expected);
        }
    }
    Ok(())
}

#[test]
fn a_sparse_matrix_that_a_recording_planned_works_outside_it() -> Result<()> {
    // One long row among short ones, so that the product has carries.
    let (rows, columns): (Vec<_>, Vec<_>) = (0..5000).map(|at| (0, at)).chain((1..5000).map(|at| (at, at))).unzip();
    let (entries, values) = (whole_numbers(13, rows.len()), whole_numbers(14, 5000));
    let (matrix, x) = (gpu().sparse_coo([5000; 2], &rows, &columns, &entries)?, gpu().array(&values)?);
    let mut expected = vec![0f32; 5000];
    (0..rows.len()).for_each(|at| expected[rows[at]] += entries[at] * values[columns[at]]);
    let recording = gpu().record(|| matrix.matmul(&x))?;
    assert_eq!(read(&matrix.matmul(&x)?.typed()?), expected);
    recording.run()?;
    assert_eq!(read(&recording.output().clone().typed()?), expected);
    Ok(())
}

#[test]
fn a_long_recording_can_be_timed() -> Result<()> {
    let ctx = request(treefold::Device::Gpu).timestamps(true).wait()?;
    let mut count = ctx.array(&[0f32])?;
    let recording = ctx.record(|| (0..2500).try_for_each(|_| count.view_mut().update(|old| Ok(old + 1.0))))?;
    recording.run()?;
    assert_eq!(read(&count), [2500.0]);
    Ok(())
}

#[test]
fn what_would_wait_is_refused_and_the_context_goes_on() -> Result<()> {
    let (ctx, values) = (gpu(), whole_numbers(4, 10));
    let x = ctx.array(&values)?;
    for message in [
        refusal(ctx.record(|| x.sum().wait().map(drop))),
        refusal(ctx.record(|| x.to_vec().wait().map(drop))),
        refusal(ctx.record(|| x.histogram(4).wait().map(drop))),
        refusal(ctx.record(|| ctx.synchronize().wait())),
    ] {
        assert!(message.contains("recording cannot wait"), "{message}");
    }
    assert!(refusal(ctx.record(|| ctx.record(|| Ok(())).map(drop))).contains("within another"));
    let mut state = x.copy()?;
    let view = state.slice(s![..2])?;
    let nested = ctx.record(|| {
        state += 1.0;
        assert!(refusal(crate::support::tiny_gpu().record(|| Ok(()))).contains("within another"));
        Ok(())
    })?;
    nested.run()?;
    assert_eq!((read(&view), read(&state)[0]), (values[..2].to_vec(), values[0] + 1.0));
    assert!(refusal(cpu().record(|| Ok(()))).contains("device gpu"));
    let panicking =
        std::panic::AssertUnwindSafe(|| ctx.record(|| x.copy().inspect(|_| panic!("in the caller's code"))));
    assert!(std::panic::catch_unwind(panicking).is_err());
    assert_eq!(read(&(&x + 0.0)), values);
    Ok(())
}

#[test]
fn other_threads_and_earlier_expressions_stay_out_of_a_recording() -> Result<()> {
    let (ctx, values) = (gpu(), whole_numbers(5, 16));
    let (x, costly) = (ctx.array(&values)?, ctx.zeros::<f32>([16])?.exp()?);
    let unrun = ctx.record(|| {
        assert_eq!(std::thread::scope(|scope| scope.spawn(|| read(&(&x + 0.0))).join().unwrap()), values);
        (&costly * ctx.full([4096, 1], 1f32)?).sum().to_array()
    })?;
    assert_eq!(read(&costly), [1.0; 16]);
    unrun.run()?;
    assert_eq!(read(unrun.output()), [65_536.0]);
    Ok(())
}

#[test]
fn a_recording_compiles_ahead_on_another_thread_and_runs_within_another() -> Result<()> {
    let ctx = request(treefold::Device::Gpu).wait()?;
    let mut x = ctx.array(&[1f32])?;
    let recording = || {
        ctx.record(|| {
            x *= 3.0;
            x.sum().to_array()
        })
    };
    let once = std::thread::scope(|scope| scope.spawn(recording).join().unwrap())?;
    let compiled = ctx.counters().pipeline_misses;
    let twice = ctx.record(|| once.run().and_then(|()| once.run()))?;
    twice.run()?;
    twice.run()?;
    x *= 3.0;
    assert_eq!(ctx.counters().pipeline_misses, compiled);
    assert_eq!((read(once.output()), read(&x)), (vec![81.0], vec![243.0]));
    Ok(())
}

#[test]
fn the_scratch_memory_of_a_recording_does_not_grow_with_its_length() -> Result<()> {
    let held_by = |steps: usize| -> Result<u64> {
        let ctx = request(treefold::Device::Gpu).wait()?;
        let x = ctx.zeros::<f32>([1 << 16])?;
        let recording = ctx.record(|| (0..steps).try_fold(x.clone(), |x, _| (x + 1.0).eval()))?;
        recording.run()?;
        assert_eq!(read(recording.output()), vec![steps as f32; 1 << 16]);
        Ok(ctx.counters().bytes_in_use)
    };
    assert_eq!(held_by(300)?, held_by(3)?);
    Ok(())
}

#[test]
fn encoding_takes_no_submit_and_keeps_the_order_of_calls() -> Result<()> {
    let (app, mut total) = (App::new(), vec![0.0; 1000]);
    let buffer = app.buffer(&total);
    let (frame, mut sums, mut gain) = (app.adopt(&buffer), app.ctx.array(&total)?, app.ctx.array(&[0f32])?);
    let pass = app.ctx.record(|| sums.view_mut().update(|old| Ok(old + (&frame * &gain).eval()?)))?;
    for round in 1..=3 {
        let values = whole_numbers(round, 1000);
        app.fill(&buffer, &values);
        gain.set(&[0], round as f32)?;
        let mut encoder = app.device.create_command_encoder(&Default::default());
        pass.encode(&mut encoder)?;
        let before = app.ctx.counters();
        pass.encode(&mut encoder)?;
        let after = app.ctx.counters();
        assert_eq!((after.submits, after.bytes_requested), (before.submits, before.bytes_requested));
        app.queue.submit([encoder.finish()]);
        total = zip(&total, &values, |total, value| total + 2.0 * round as f32 * value);
    }
    assert_eq!(read(&sums), total);
    Ok(())
}

#[test]
fn commands_in_an_encoder_keep_their_memory_after_the_recording_is_gone() -> Result<()> {
    let (app, values, others) = (App::new(), whole_numbers(6, 1024), whole_numbers(7, 1024));
    let mut encoder = app.device.create_command_encoder(&Default::default());
    let out = {
        let x = app.ctx.array(&values)?;
        let pass = app.ctx.record(|| ((&x + 1.0).eval()? * 2.0).to_wgpu())?;
        pass.encode(&mut encoder)?;
        pass.output().clone()
    };
    let later = [app.ctx.array(&others)?, app.ctx.array(&others)?];
    app.queue.submit([encoder.finish()]);
    assert_eq!(app.contents(&out), zip(&values, &values, |a, _| 2.0 * a + 2.0));
    assert_eq!(later.map(|array| read(&array)), [others.clone(), others]);
    Ok(())
}
