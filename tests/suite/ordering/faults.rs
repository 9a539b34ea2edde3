//! Indices that are out of range, and calls within recordings.

use treefold::{Array, Context, Error, Result, Wait};

use crate::support::{all_contexts, cpu, gpu};

fn outside(index: i128, extent: usize) -> Error {
    Error::Shape(format!("the index {index} is outside an axis of length {extent}"))
}

#[test]
fn an_index_out_of_range_fails_what_depends_on_it_and_nothing_else() -> Result<()> {
    for ctx in all_contexts() {
        let x = ctx.array(&[1.0f32, 2.0, 3.0])?;
        for index in [3, -4, i64::MAX, i64::MIN, 1 << 32, -1 << 32] {
            let mut indices = vec![0; 300_001];
            indices[270_000] = index;
            let (before, taken) = ((&x * 2.0).eval()?, x.take(ctx.array(indices)?, 0));
            let after = (&x * 3.0).eval()?;
            assert_eq!(taken.and_then(|taken| (taken + 1.0).sort(0)?.max().wait()), Err(outside(index.into(), 3)));
            assert_eq!((before.to_vec().wait()?, after.to_vec().wait()?), (vec![2.0, 4.0, 6.0], vec![3.0, 6.0, 9.0]));
        }
        let read = |taken: Result<Array<f32>>| taken?.to_vec().wait();
        assert_eq!(read(x.take(ctx.array(&[u64::MAX])?, 0)), Err(outside(u64::MAX.into(), 3)));
        assert_eq!(read(x.take(ctx.array(&[-4i8, 0])?, 0)), Err(outside(-4, 3)));
        assert_eq!(
            read(x.take(ctx.array(&[200u8, 0])?.with_nodata(200)?, 0).and_then(|taken| taken.filled(9.0)))?,
            [9.0, 1.0]
        );
        assert_eq!(read(x.scatter_add(ctx.array(&[7u32])?, 1.0, 0)), Err(outside(7, 3)));
        assert_eq!(ctx.array(&[0, 5])?.check_indices(5).wait(), Err(outside(5, 5)));
        assert!(matches!(x.take(&x, 0), Err(Error::Type(_))));
        assert!(matches!(ctx.zeros::<f32>([0])?.take(ctx.array(&[0])?, 0), Err(Error::Shape(_))));
    }
    assert_eq!(cpu().array(&[1])?.take(gpu().array(&[0])?, 0).err(), Some(Error::ContextMismatch));
    Ok(())
}

#[test]
fn a_put_that_is_refused_writes_nothing() -> Result<()> {
    for ctx in all_contexts() {
        let mut x = ctx.array(&[1, 2, 3])?;
        let mut indices = vec![1; 3_000_000];
        indices[2_999_999] = 3;
        assert_eq!(x.put(ctx.array(indices)?, 0, 0), Err(outside(3, 3)));
        assert!(matches!(x.put(ctx.array(&[0, 1])?, ctx.array(&[7, 8, 9])?, 0), Err(Error::Shape(_))));
        assert_eq!(x.to_vec().wait()?, [1, 2, 3]);
    }
    Ok(())
}

fn many_gathers(ctx: &Context, wrong_at: i32) -> Result<Array<i32>> {
    let (x, mut total) = (ctx.array(&[1, 2, 3])?, ctx.zeros::<i32>([1])?);
    for turn in 0..200 {
        total = (&total + x.take(ctx.array(&[if turn == wrong_at { 9 } else { turn % 3 }])?, 0)?).eval()?;
    }
    Ok(total)
}

#[test]
fn a_loop_that_never_reads_keeps_its_first_fault_in_bounded_memory() -> Result<()> {
    let ctx = crate::support::request(treefold::Device::Gpu).wait()?;
    assert_eq!(many_gathers(&ctx, 17)?.to_vec().wait(), Err(outside(9, 3)));
    let total = many_gathers(&ctx, -1)?;
    let before = ctx.counters().bytes_downloaded;
    assert_eq!(total.to_vec().wait()?, [399]);
    assert!(ctx.counters().bytes_downloaded - before < 400);
    Ok(())
}

#[test]
fn a_recording_sorts_gathers_and_compacts_whatever_its_inputs_become() -> Result<()> {
    let ctx = crate::support::request(treefold::Device::Gpu).wait()?;
    let (mut x, mut indices) = (ctx.array(&[4, -1, 7, 0, 2])?, ctx.array(&[0, 1])?);
    let pass = ctx.record(|| {
        let (positive, count) = x.filter(x.greater(0)?).at_most(4)?;
        let mut marked = x.sort(0)?;
        marked.put(&indices, 100, 0)?;
        Ok((x.take(&indices, 0)?, positive.filled(-9)?, count, (marked, x.median_axis(0)?)))
    })?;
    let read = || {
        pass.run()?;
        let (taken, positive, count, (marked, median)) = pass.output();
        let lists = [taken.to_vec().wait()?, positive.to_vec().wait()?, marked.to_vec().wait()?];
        Ok((lists, count.get(&[]).wait()?, median.get(&[]).wait()?))
    };
    assert_eq!(read(), Ok(([vec![4, -1], vec![4, 7, 2, -9], vec![100, 100, 2, 4, 7]], 3, 2.0)));
    x.view_mut().assign(ctx.array(&[5, 4, 3, 2, 1])?)?;
    indices.view_mut().assign(ctx.array(&[-1, 2])?)?;
    assert_eq!(read(), Ok(([vec![1, 3], vec![5, 4, 3, 2], vec![1, 2, 100, 4, 100]], 5, 3.0)));
    indices.set(&[0], 5)?;
    assert_eq!(read(), Err(outside(5, 5)));
    assert_eq!(x.to_vec().wait()?, [5, 4, 3, 2, 1]);
    Ok(())
}

#[test]
fn a_future_sees_the_table_of_a_gather_as_it_was_at_its_call() -> Result<()> {
    let ctx = crate::support::request(treefold::Device::Gpu).wait()?;
    let mut x = ctx.array(&[1i32, 2, 3, 4, 5, 6])?;
    let pass = ctx.record(|| x.view_mut().update(|old| Ok(old * 10)))?;
    let sum = x.flip(0)?.take(ctx.array(&[0, 4])?, 0)?.sum();
    pass.run()?;
    assert_eq!((sum.wait()?, x.sum().wait()?), (8, 210));
    Ok(())
}

#[test]
fn a_recording_outlives_a_wrong_input_and_checks_all_its_indices_with_one_record() -> Result<()> {
    let ctx = crate::support::request(treefold::Device::Gpu).wait()?;
    let (table, mut x) = (ctx.array(&[1, 2, 0])?, ctx.array(&[0, 1, 2])?);
    let doubled = ctx.record(|| Ok(&x * 2))?;
    x.view_mut().assign(table.take(ctx.array(&[7, 0, 0])?, 0)?)?;
    doubled.run()?;
    assert_eq!(doubled.output().to_vec().wait(), Err(outside(7, 3)));
    x.view_mut().slice_axis(0, 1..)?.fill(1)?;
    assert_eq!(x.to_vec().wait(), Err(outside(7, 3)));
    x.view_mut().fill(1)?;
    doubled.run()?;
    assert_eq!(doubled.output().to_vec().wait()?, [2; 3]);

    let chain = ctx.record(|| (0..100).try_fold(x.clone(), |at, _| table.take(at, 0)))?;
    chain.run()?;
    let before = ctx.counters().bytes_downloaded;
    assert_eq!(chain.output().to_vec().wait()?, [2; 3]);
    assert!(ctx.counters().bytes_downloaded - before < 100);
    Ok(())
}

#[test]
fn a_few_rows_of_a_recorded_table_cost_no_copy_of_it() -> Result<()> {
    let ctx = crate::support::request(treefold::Device::Gpu).wait()?;
    let table = ctx.range(0i32, 400_000, 1)?.reshape([100_000, 4])?;
    let _reader = ctx.record(|| table.sum_axis(0))?;
    let before = ctx.counters().bytes_requested;
    let mut rows = table.take(ctx.array(&[1, -1])?, 0)?;
    assert_eq!(rows.max().wait()?, 399_999);
    let sums = ctx.record(|| rows.sum_axis(1))?;
    rows.view_mut().fill(3)?;
    sums.run()?;
    assert_eq!(sums.output().to_vec().wait()?, [12, 12]);
    assert!(ctx.counters().bytes_requested - before < 100_000);
    Ok(())
}

#[test]
fn values_that_only_a_gpu_can_compute_are_scattered_there() -> Result<()> {
    let ctx = crate::support::request(treefold::Device::Auto).cost_model(treefold::CostModel::default()).wait()?;
    let twice = ctx.wgsl_function("fn f(x: i32) -> i32 { return 2 * x; }", "f").wait()?;
    let (mut x, indices) = (ctx.array(&[1, 2, 3])?.into_dyn(), ctx.array(&[2, 2])?);
    x.put(&indices, twice.apply(ctx.array(&[4, 5])?)?, 0)?;
    let sums = x.scatter_add(ctx.array(&[0])?, twice.apply(ctx.array(&[6])?)?, 0)?;
    assert_eq!(sums.typed::<i32>()?.to_vec().wait()?, [13, 2, 10]);
    Ok(())
}

#[test]
fn the_mask_of_a_result_is_that_of_its_call_too() -> Result<()> {
    let ctx = crate::support::request(treefold::Device::Gpu).wait()?;
    let mut input = ctx.array(&[1i32, 0, 2])?;
    let pass = ctx.record(|| input.copy())?;
    pass.run()?;
    let (x, table) = (pass.output().with_nodata(0)?, ctx.array(&[10, 20, 30])?);
    let results: [treefold::DynArray; 5] = [
        x.cumsum(0)?.into(),
        x.cast::<f32>()?.softmax(0)?.into(),
        table.take(&x, 0)?.into(),
        table.searchsorted(&x, treefold::SearchSide::Left)?.into(),
        x.scatter_add(ctx.array(&[0])?, 1, 0)?.into(),
    ];
    input.view_mut().assign(ctx.array(&[0, 1, 2])?)?;
    pass.run()?;
    for result in results {
        assert_eq!(result.has_value()?.to_vec().wait()?, [true, false, true], "{result:?}");
    }
    Ok(())
}

#[test]
fn a_device_with_four_storage_buffers_computes_or_says_why_not() -> Result<()> {
    let (device, queue) = crate::support::device_within(treefold::wgpu::Limits::downlevel_defaults());
    let ctx = crate::support::request(treefold::Device::Gpu).wgpu_device(device, queue).wait()?;
    let x = ctx.array(&[1, 0, 2])? * ctx.array(&[1, 1, 1])? + ctx.array(&[0, 1, 0])?;
    let table = ctx.array(&[0i32, 1, 2])?;
    assert_eq!(x.clone().into_dyn().cumsum(0)?.typed::<i64>()?.to_vec().wait()?, [1, 2, 4]);
    assert_eq!(table.take(&x, 0)?.to_vec().wait()?, [1, 1, 2]);
    assert_eq!(table.searchsorted(&x, treefold::SearchSide::Left)?.to_vec().wait()?, [1, 1, 2]);
    assert_eq!(table.filter(x.less(2)?).wait()?.to_vec().wait()?, [0, 1]);
    assert!(matches!(x.sort(0), Err(Error::Unsupported(why)) if why.contains("6 storage buffers")));
    Ok(())
}
