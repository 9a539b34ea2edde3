use std::sync::Arc;

use futures_util::FutureExt;

use super::later;
use crate::array::Storage;
use crate::{Context, DType, Device, DynArray, Error, Wait};

fn cpu() -> Context {
    Context::new(Device::Cpu).wait().unwrap()
}

fn address(array: &DynArray) -> *const u8 {
    array.ready().wait().unwrap();
    array.stored().unwrap().storage.host().unwrap().as_ptr()
}

#[test]
fn writes_that_are_put_off_are_in_place_if_the_storage_is_free_by_then() {
    let ctx = cpu();
    let mut x = ctx.array(vec![1u8; 9 << 20]).unwrap();
    let (first, sharer) = (address(&x), x.clone());
    for synchronizes in [false, true] {
        x += 1;
        x.set(&[0], 0).unwrap();
        x *= 2;
        assert!(!x.stored().unwrap().storage.has_host());
        if synchronizes {
            ctx.synchronize().wait().unwrap();
        }
    }
    let copied = address(&x);
    assert_ne!(copied, first);
    drop(sharer);
    let sharer = x.clone();
    x += 1;
    x += 1;
    drop(sharer);
    ctx.synchronize().wait().unwrap();
    x.set(&[1], 0).unwrap();
    x += 1;
    assert_eq!((address(&x), x.get(&[-1]).wait()), (copied, Ok(13)));
}

#[test]
fn a_write_lets_earlier_readers_go_first_and_so_stays_in_place() {
    let ctx = cpu();
    let [mut x, mut step] = [1u8, 2].map(|value| ctx.array(vec![value; 9 << 20]).unwrap());
    let before = [address(&step), address(&x)];
    for _ in 0..2 {
        x += &step;
        step *= 3;
    }
    assert_eq!([address(&step), address(&x)], before);
    assert_eq!((x.max().wait(), step.max().wait()), (Ok(9), Ok(18)));
}

#[test]
fn a_write_to_the_start_of_a_storage_has_its_own_length() {
    let mut x = cpu().array(vec![1u8; 9 << 20]).unwrap().slice_axis(0, ..8 << 20).unwrap();
    x += 1;
    assert_eq!((x.sum().wait(), x.stored().unwrap().storage.host().unwrap().len()), (Ok(16 << 20), 8 << 20));
}

/// In a browser nothing bounds the calls behind a read-back.
#[test]
fn a_chain_of_any_length_runs_and_drops_without_recursion() {
    let chain = || {
        let ctx = cpu();
        let first = Arc::new(Storage::on_host(crate::array::Host::from_vec(vec![0u32])));
        let last = (0..20_000).fold(first, |input, _| {
            let (read, owner) = (input.clone(), ctx.clone());
            let computation = async move {
                read.make_ready(&owner, crate::context::Side::Cpu).await.unwrap();
                let count = bytemuck::pod_read_unaligned::<u32>(read.host().unwrap());
                Ok(Storage::on_host(crate::array::Host::from_vec(vec![count + 1])))
            };
            Storage::pending(&ctx, 4, vec![input], false, computation.boxed())
        });
        DynArray::from_storage(&ctx, DType::U32, &[], last)
    };
    let on_a_small_stack = move || {
        assert_eq!(chain().get(&[]).wait(), Ok(20_000u32.into()));
        drop(chain());
    };
    std::thread::Builder::new().stack_size(1 << 20).spawn(on_a_small_stack).unwrap().join().unwrap();
}

#[test]
fn all_readers_of_an_array_that_waits_get_its_bytes_or_its_failure() {
    for outcome in [Ok(vec![5]), Err(Error::Empty)] {
        let (sender, receiver) = futures_channel::oneshot::channel();
        let x = later(&cpu(), &[], DType::U8, &[1], receiver.map(Result::unwrap).boxed()).unwrap();
        let copy = x.copy().unwrap();
        assert_eq!(copy.ready().now_or_never(), None);
        std::thread::scope(|scope| {
            for array in [&x, &copy, &x, &copy] {
                let expected = outcome.clone();
                scope.spawn(move || assert_eq!(array.to_bytes().wait(), expected));
            }
            assert_eq!(x.ready().now_or_never(), None);
            sender.send(outcome.clone()).unwrap();
        });
    }
}

#[test]
fn a_panic_in_one_reader_leaves_the_others_an_error() {
    let x = later(&cpu(), &[], DType::U8, &[1], async { panic!("in the future") }.boxed()).unwrap();
    assert!(std::thread::scope(|scope| scope.spawn(|| x.ready().wait()).join().is_err()));
    assert!(x.to_bytes().wait().is_err());
}

#[test]
fn a_call_within_a_put_off_one_does_not_wait_for_that_when_memory_is_short() {
    let ctx = cpu();
    let owner = ctx.clone();
    let bytes = async move {
        // Once computed, these are kept for the copies, which passes the bound.
        let parts = [(); 6].map(|()| owner.full([24 << 20], 3u8).unwrap());
        let _copies = parts.each_ref().map(|part| part.copy().unwrap());
        for part in &parts {
            part.ready().await?;
        }
        parts[5].slice_axis(0, ..1)?.to_bytes().await
    };
    assert_eq!(later(&ctx, &[], DType::U8, &[1], bytes.boxed()).unwrap().to_bytes().wait(), Ok(vec![3]));
}
