//! The same elements in another shape, type or storage.

use treefold::{DType, Error, Result, Wait, f16, s};

use crate::support::{both_sides, cpu, gpu, random_bits, rng};

#[test]
fn one_length_of_a_new_shape_may_be_left_open() -> Result<()> {
    let mut x = cpu().range(0, 12, 1)?;
    assert_eq!(x.reshape([-1, 4])?.transpose()?.reshape(vec![-1isize])?.slice(s![..4])?.to_vec().wait()?, [0, 4, 8, 1]);
    x.view_mut().reshape([3, -1])?.slice(s![.., 0])?.fill(-1)?;
    assert_eq!(x.slice(s![3..6])?.to_vec().wait()?, [3, -1, 5]);
    for wrong in [&[-1i64, -1][..], &[-2, 6], &[-2, -6], &[5, -1], &[0, -1], &[13], &[i64::MIN, -1]] {
        assert!(matches!(x.reshape(wrong), Err(Error::Shape(why)) if why.contains("[12]")), "{wrong:?}");
    }
    assert!(matches!(x.reshape([i64::MAX, 4, -1]), Err(Error::TooLarge(_))));
    let empty = cpu().zeros::<u8>([0, 3])?;
    assert!(empty.reshape([-1, 6])?.shape() == [0, 6] && empty.reshape([-1, 0]).is_err());

    let (lengths, rows) = (vec![2usize, 6], 2usize);
    let lists = [x.reshape([2, 6]), x.reshape([rows, 6]), x.reshape(&lengths[..]), x.reshape(&lengths)];
    for y in lists.into_iter().chain([x.reshape(lengths)]) {
        assert_eq!(x.reshape(y?.shape())?.shape(), [2, 6]);
    }
    assert_eq!(x.slice(s![..1])?.reshape([])?.ndim(), 0);
    Ok(())
}

#[test]
fn a_bitcast_keeps_every_bit() -> Result<()> {
    use DType::*;
    let bytes = random_bits::<u8>(&mut rng(1), 1 << 12);
    let flipped: Vec<u8> = bytes.iter().map(|byte| !byte).collect();
    for ctx in both_sides() {
        for (from, to) in [(U8, I8), (I16, U16), (I16, F16), (U16, BF16), (I32, F32), (U64, F64)] {
            let x = ctx.array_from_bytes(from, &[bytes.len() / from.size()], &bytes)?;
            assert_eq!(x.bitcast_to(to)?.to_bytes().wait()?, bytes, "{to}");
            let expression = (!&x).bitcast_to(to)?;
            assert_eq!((expression.dtype(), expression.to_bytes().wait()?), (to, flipped.clone()));
            assert_eq!((!expression.bitcast_to(from)?).to_bytes().wait()?, bytes, "{to}");
        }
    }
    Ok(())
}

#[test]
fn a_bitcast_computes_in_its_new_type_and_carries_validity() -> Result<()> {
    for ctx in both_sides() {
        let halves = ctx.array(&[0x3c00u16, 0xc000])?.bitcast::<f16>()?;
        assert_eq!((&halves * 2.0).bitcast::<i16>()?.cast::<i32>()?.to_vec().wait()?, [0x4000, -0x3c00]);
        let truths = ctx.array(&[0u8, 2])?.bitcast::<bool>()?;
        assert_eq!(truths.bitcast::<i8>()?.to_vec().wait()?, [0, 1]);
        let masked = ctx.array(&[1f32, 0.0, 2.0])?.with_nodata(1)?.bitcast::<u32>()?;
        assert_eq!(masked.filled(9)?.to_vec().wait()?, [9, 0, 0x4000_0000]);
        assert!(matches!(masked.bitcast::<f64>(), Err(Error::Type(why)) if why.contains("4 bytes")));
    }
    Ok(())
}

#[test]
fn a_bitcast_fuses_and_a_copy_has_storage_of_its_own() -> Result<()> {
    let ctx = crate::support::request(gpu().device()).wait()?;
    let x = ctx.array(vec![1f32; 1 << 16])?;
    let exponents = (&x * 2.0).bitcast::<u32>()? >> 23;
    assert_eq!(ctx.counters().dispatches, 0);
    let first = exponents.slice(s![..2])?.copy()?;
    drop((x, exponents));
    assert_eq!(first.to_vec().wait()?, [128; 2]);
    ctx.synchronize().wait()?;
    assert!(ctx.counters().bytes_in_use < 1 << 16);
    Ok(())
}
