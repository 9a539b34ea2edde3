//! Calls that are recorded once, and run on other inputs.

use treefold::{Array, Context, DynArray, Error, Result, Wait, s};

use super::{App, read, whole_numbers, zip};
use crate::support::{all_contexts, cpu, gpu, request, tiny_gpu};

fn gpus() -> impl Iterator<Item = &'static Context> {
    all_contexts().into_iter().filter(|ctx| ctx.device() == treefold::Device::Gpu)
}

fn refusal<T>(outcome: Result<T>) -> String {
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
            many = many + x.slice(s![row])?;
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
fn an_input_changes_by_its_own_writes_and_not_by_those_of_its_clones() -> Result<()> {
    let mut x = gpu().array(&[1f32, 2.0, 3.0, 4.0])?.reshape([2, 2])?;
    let total = gpu().record(|| x.sum().to_array())?;
    let (mut clone, mut view, kept) = (x.clone(), x.reshape([4])?, x.clone());
    clone += 10.0;
    view += 100.0;
    total.run()?;
    assert_eq!(read(total.output()), [10.0]);
    x *= 2.0;
    total.run()?;
    assert_eq!((read(total.output()), read(&kept)), (vec![20.0], vec![1.0, 2.0, 3.0, 4.0]));
    Ok(())
}

#[test]
fn a_write_to_a_slice_of_an_input_stays_out_of_the_recording() -> Result<()> {
    let mut x = gpu().array(&[1f32, 2.0, 3.0, 4.0])?;
    let total = gpu().record(|| x.sum().to_array())?;
    let mut slice = x.slice(s![1..3])?;
    slice += 100.0;
    x *= 2.0;
    total.run()?;
    assert_eq!((read(total.output()), read(&slice)), (vec![20.0], vec![102.0, 103.0]));
    Ok(())
}

#[test]
fn a_run_reads_what_the_calls_would_of_views_clones_and_expressions() -> Result<()> {
    let values = whole_numbers(11, 12);
    let mut source = gpu().array(&values)?;
    let (mut lazy, mut grid, mut clone) = (&source * 2.0, source.reshape([3, 4])?, source.clone());
    let pair = gpu().array(&values)?;
    let (mut head, mut tail) = (pair.slice(s![..6])?, pair.slice(s![6..])?);
    drop(pair);
    let calls = |arrays: [&Array<f32>; 5]| arrays.map(|array| array * 1.0);
    let recording = gpu().record(|| Ok(calls([&lazy, &grid, &clone, &head, &tail])))?;
    let mut expected = [zip(&values, &values, |a, b| a + b), values.clone(), values.clone(), vec![], vec![]];
    (expected[3], expected[4]) = (values[..6].to_vec(), values[6..].to_vec());
    for round in 0..3 {
        source += 1000.0;
        recording.run()?;
        assert_eq!(recording.output().each_ref().map(read), expected, "{round}");
        for (index, array) in [&mut lazy, &mut grid, &mut clone, &mut head, &mut tail].into_iter().enumerate() {
            *array += 1.0 + index as f32;
            expected[index].iter_mut().for_each(|value| *value += 1.0 + index as f32);
        }
    }
    Ok(())
}

#[test]
fn every_run_fills_the_views_clones_and_expressions_that_the_closure_returns() -> Result<()> {
    let (mut x, mut state) = (gpu().array(&[1f32, 2.0])?, gpu().array(&[0f32])?);
    let recording = gpu().record(|| {
        let before = state.eval()?;
        state += 1.0;
        Ok([&x * 2.0, x.slice(s![1..])?, x.clone(), before, state.clone()])
    })?;
    for round in [1.0, 2.0, 3.0] {
        x.view_mut().fill(round)?;
        state *= 10.0;
        let before = read(&state)[0];
        recording.run()?;
        let expected = [vec![2.0 * round; 2], vec![round], vec![round; 2], vec![before], vec![before + 1.0]];
        assert_eq!(recording.output().each_ref().map(read), expected);
    }
    Ok(())
}

#[test]
fn a_write_that_a_recording_could_not_follow_is_refused() -> Result<()> {
    let mut a = gpu().array(&[1f32, 2.0])?;
    let (b, mut masked) = (a.clone(), gpu().array(&[0f32, 4.0])?.with_nodata(0.0)?);
    let sums = gpu().record(|| Ok((&a + &b, masked.sum().to_array()?)))?;
    assert!(refusal(a.view_mut().fill(5.0)).contains("copy()"));
    assert!(refusal(masked.view_mut().fill(5.0)).contains("no room for a mask"));
    sums.run()?;
    assert_eq!((read(&sums.output().0), read(&sums.output().1), read(&a)), (vec![2.0, 4.0], vec![4.0], vec![1.0, 2.0]));
    Ok(())
}

#[test]
fn a_read_in_progress_does_not_see_a_later_write_to_an_input() -> Result<()> {
    let (ctx, values) = (tiny_gpu(), whole_numbers(12, 200_000));
    let mut x = ctx.array(&values)?.copy()?;
    let _recording = ctx.record(|| x.sum().to_array())?;
    let mut reading = Box::pin(x.to_vec());
    let early = reading.as_mut().poll(&mut std::task::Context::from_waker(std::task::Waker::noop()));
    x.view_mut().fill(99.0)?;
    let found = if let std::task::Poll::Ready(found) = early { found? } else { reading.wait()? };
    assert!(found == values);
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
fn state_leaves_its_clones_behind_unless_the_recording_uses_them() -> Result<()> {
    let values = whole_numbers(3, 10);
    let plus = |term: f32| zip(&values, &values, |a, _| a + term);
    for written in [[true, false], [false, true], [true, true]] {
        let original = gpu().array(&values)?;
        let (clone, unused) = (original.clone(), &original + 5.0);
        let mut arrays = [original, clone];
        let outcome = gpu().record(|| {
            arrays.iter_mut().zip(written).filter(|it| it.1).for_each(|(array, _)| *array += 1.0);
            Ok(())
        });
        let expected = if written == [true; 2] {
            assert!(refusal(outcome).contains("copy()"));
            [0.0; 2]
        } else {
            outcome.and_then(|step| step.run().and_then(|()| step.run()))?;
            written.map(|is_written| 2.0 * f32::from(is_written))
        };
        assert_eq!((arrays.map(|array| read(&array)), read(&unused)), (expected.map(plus), plus(5.0)));
    }
    let mut state = gpu().array(&values)?;
    let view = state.slice(s![..4])?;
    let outcome = gpu().record(|| state.view_mut().fill(0.0).and_then(|()| view.sum().to_array()));
    assert!(refusal(outcome).contains("copy()"));
    assert_eq!((read(&state), read(&view)), (values.clone(), values[..4].to_vec()));
    let mut lazy = gpu().array(&values)? * 2.0;
    let step = gpu().record(|| lazy.view_mut().update(|old| Ok(old + 1.0)))?;
    step.run().and_then(|()| step.run())?;
    assert_eq!(read(&lazy), zip(&values, &values, |a, b| a + b + 2.0));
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
