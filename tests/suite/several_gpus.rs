//! Arrays that go from one context to another, and the choice among GPUs.

use treefold::{Context, DType, Device, DynArray, Error, Limits, Result, Slice, Wait};

use crate::support::{cpu, for_each_number, gpu, random_bits, request, rng, tiny_gpu};

fn routes() -> [(&'static Context, &'static Context); 4] {
    [(cpu(), gpu()), (tiny_gpu(), cpu()), (tiny_gpu(), gpu()), (gpu(), tiny_gpu())]
}

#[test]
fn every_type_arrives_bit_for_bit() {
    fn check<T: treefold::Element + bytemuck::Pod>() {
        for len in [0, 1, 1001] {
            let values: Vec<T> = random_bits(&mut rng(1), len);
            for (from, to) in routes() {
                let sent = from.array(&values).unwrap().to_context(to).wait().unwrap();
                assert_eq!(sent.is_on_gpu(), to.device() == Device::Gpu);
                assert_eq!(sent.to_bytes().wait().unwrap(), bytemuck::cast_slice::<T, u8>(&values));
            }
        }
    }
    for_each_number!(check);
}

#[test]
fn views_and_expressions_arrive_as_their_elements() -> Result<()> {
    let values: Vec<i16> = random_bits(&mut rng(2), 35);
    let expected: Vec<i16> = (0..35).map(|at| values[at % 5 * 7 + at / 5].wrapping_mul(3).wrapping_add(1)).collect();
    for (from, to) in routes() {
        let x = from.array(&values)?.reshape([5, 7])?;
        let (expression, one) = (x.permute([1, 0])? * 3, to.full([], 1i16)?);
        assert!((&expression + &one).check().unwrap_err().to_string().contains("`to_context`"));
        let sent = expression.to_context(to).wait()? + one;
        assert_eq!((sent.shape(), sent.to_vec().wait()?), (&[7, 5][..], expected.clone()));
        let element = x.slice([Slice::index(2), Slice::index(3)])?.to_context(to).wait()?;
        assert_eq!((element.ndim(), element.get(&[]).wait()?), (0, values[17]));
        assert!(x.to_context(from).wait()?.shares_storage(&x));
    }
    Ok(())
}

#[test]
fn masks_and_nodata_come_along() -> Result<()> {
    for (from, to) in routes() {
        let x = from.array(&[1f32, -9.0, 3.0, f32::NAN, 5.0, 6.0])?;
        let masked = x.with_mask(x.not_equal(6.0)?)?;
        for (array, expected) in [
            (masked.with_nodata(-9)?, [true, false, true, true, true, false]),
            (masked.with_nodata(f32::NAN)?, [true, true, true, false, true, false]),
            (x.with_nodata_range(1, 3)?, [false, true, false, true, true, true]),
        ] {
            let sent = array.to_context(to).wait()?;
            assert_eq!(sent.has_value()?.to_vec().wait()?, expected);
            assert_eq!(sent.unmasked().to_bytes().wait()?, x.to_bytes().wait()?);
        }
        assert_eq!(masked.with_nodata(-9)?.to_context(to).wait()?.stats().wait()?.mean(), Some(3.0));
    }
    Ok(())
}

#[test]
fn an_expression_larger_than_its_gpus_buffers_goes_in_pieces() -> Result<()> {
    // Odd lengths, so that pieces end within a word.
    let (rows, columns) = (37, 950_001);
    let (column, row): (Vec<u8>, Vec<u8>) = (random_bits(&mut rng(3), rows), random_bits(&mut rng(4), columns));
    let expected: Vec<u8> = column.iter().flat_map(|left| row.iter().map(move |right| left ^ right)).collect();
    let from = request(Device::Gpu).limits(Limits::Tiny).wait()?;
    let table = from.array(&column)?.reshape([rows, 1])? ^ from.array(&row)?;
    assert!(matches!(table.eval(), Err(Error::TooLarge(_))));
    for to in [gpu(), cpu()] {
        assert!(table.to_context(to).wait()?.to_vec().wait()? == expected);
    }
    let counters = from.counters();
    assert!(counters.bytes_in_use + counters.bytes_pooled < expected.len() as u64, "{counters:?}");
    Ok(())
}

#[test]
fn what_a_recording_changes_is_sent_as_it_was_at_the_call() -> Result<()> {
    let mut x = gpu().array(&[1u32, 2])?;
    let step = gpu().record(|| x.view_mut().update(|old| Ok(old + 10)))?;
    let sending = x.to_context(cpu());
    step.run()?;
    assert_eq!(sending.wait()?.to_vec().wait()?, [1, 2]);

    // What arrives within a recording takes no memory that its commands write.
    let receiving = tiny_gpu().record(|| {
        let total = (tiny_gpu().full([2], 7u32)? + 1).eval()?;
        (total + x.to_context(tiny_gpu()).wait()?).eval()
    })?;
    receiving.run()?;
    assert_eq!(receiving.output().to_vec().wait()?, [19, 20]);
    Ok(())
}

#[test]
fn a_failed_copy_says_why_and_leaves_the_array() -> Result<()> {
    let x = cpu().array(&[7u8])?.broadcast_to([17 << 20])?;
    assert!(matches!(x.to_context(tiny_gpu()).wait(), Err(Error::TooLarge(_))));
    let destroyed = request(Device::Gpu).wait()?;
    let gone: DynArray = destroyed.full_dyn(DType::U8, &[4], 1)?;
    destroyed.destroy();
    assert!(matches!(x.to_context(&destroyed).wait(), Err(Error::DeviceLost(_))));
    assert!(matches!(gone.to_context(cpu()).wait(), Err(Error::DeviceLost(_))));
    assert!(matches!((&x + cpu().array(&[1u8, 2])?).to_context(gpu()).wait(), Err(Error::Shape(_))));
    assert_eq!(x.get(&[-1]).wait()?, 7);
    Ok(())
}

#[test]
fn workers_get_one_of_the_distinct_adapters() -> Result<()> {
    let (all, distinct) = (Context::adapters().wait(), Context::distinct_adapters().wait());
    assert!(distinct.iter().all(|(index, info)| all[*index] == *info));
    for worker in [0, 1, usize::MAX] {
        let ctx = Context::new(Device::Gpu).worker(worker).wait()?;
        assert!(distinct.iter().any(|(_, info)| info == ctx.device_info()), "{ctx:?}");
    }
    assert!(!Context::new(Device::Auto).worker(1).wait()?.device_info().is_software());
    Ok(())
}
