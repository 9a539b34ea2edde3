//! Element-wise functions, in every kernel that has a source.

use treefold::{Bins, DType, s};

use super::*;
use crate::support::{all_contexts, both_sides, gpu};

fn scrambling() -> WgslFunction {
    function(SCRAMBLE, "scramble").with_cpu(scramble).unwrap()
}

#[test]
fn operands_broadcast_through_any_view() {
    // The largest takes several of the tiny bindings.
    for (rows, columns) in [(1, 1), (3, 5), (8, 12), (201, 199)] {
        let (matrix, row) = (words(1, rows * columns, u32::MAX), words(2, rows, 256));
        let expected = (0..columns).flat_map(|column| (0..rows).map(move |at| (at * columns + column, at)));
        let expected = Vec::from_iter(expected.map(|(element, at)| scramble(matrix[element], row[at])));
        for ctx in all_contexts() {
            let x = ctx.array(&matrix).unwrap().reshape([rows, columns]).unwrap();
            let salts = ctx.array(Vec::from_iter(row.iter().map(|&salt| salt as u8))).unwrap();
            assert_eq!(read::<u32>(scrambling().apply((x.transpose().unwrap(), salts))), expected);

            let (mut x, salted) = (ctx.full([rows, columns], 0u32).unwrap(), scrambling().apply((9, x)).unwrap());
            x.view_mut().assign(salted.typed::<u32>().unwrap()).unwrap();
            assert_eq!(x.to_vec().wait().unwrap(), Vec::from_iter(matrix.iter().map(|&salt| scramble(9, salt))));
        }
    }
}

#[test]
fn six_operands_of_every_type() {
    let text = "
        alias Real = f32;
        fn is_over(a: Real, b: i32, c: u32, d: bool, e: f32, f: i32,) -> bool {
            return (a * e + f32(b * f) > f32(c)) != d;
        }";
    let is_over = |a: f32, b: i32, c: u32, d: bool, e: f32, f: i32| (a * e + (b * f) as f32 > c as f32) != d;
    let (f, n) = (function(text, "is_over").with_cpu(is_over).unwrap(), words(3, 777, 100));
    let a = Vec::from_iter(n.iter().map(|&n| n as f32 / 4.0));
    let b = Vec::from_iter(words(4, 777, 100).iter().map(|&n| n as i16 - 50));
    let (c, d) = (words(5, 777, 100), Vec::from_iter(n.iter().map(|n| n % 3 == 0)));
    let expected = Vec::from_iter((0..777).map(|at| is_over(a[at], b[at].into(), c[at], d[at], 1.5, -2)));
    for ctx in both_sides() {
        let (a, b, c, d) = (ctx.array(&a).unwrap(), ctx.array(&b).unwrap(), ctx.array(&c).unwrap(), ctx.array(&d));
        assert_eq!(read::<bool>(f.apply((a, b, c, d.unwrap(), 1.5, -2))), expected);
    }
}

#[test]
fn it_feeds_reductions_statistics_and_histograms() {
    let values = words(6, 303 * 67, u32::MAX);
    let expected = Vec::from_iter(values.iter().map(|&x| scramble(x, 5) % 1000));
    let sum = |values: &[u32]| values.iter().map(|&x| u64::from(x)).sum::<u64>();
    let segments = Segments::from_offsets(&[0, 7, 7, 9001, values.len()]).unwrap();
    for ctx in all_contexts() {
        let y = scrambling().apply((ctx.array(&values).unwrap(), 5)).unwrap().typed::<u32>().unwrap() % 1000;
        assert_eq!(y.sum().wait(), Ok(sum(&expected)));
        assert_eq!(y.stats().wait().unwrap().sum(), sum(&expected) as f64);
        let rows = y.reshape([303, 67]).unwrap().sum_axis(1).unwrap();
        assert_eq!(rows.to_vec().wait().unwrap(), Vec::from_iter(expected.chunks(67).map(sum)));
        let parts = [&expected[..7], &[], &expected[7..9001], &expected[9001..]];
        assert_eq!(y.by_segments(&segments).sum().unwrap().to_vec().wait().unwrap(), parts.map(sum));
        let low = expected.iter().filter(|&&x| x < 300).count() as u64;
        let histogram = y.histogram(Bins::edges([0.0, 300.0, 1000.0])).wait().unwrap();
        assert_eq!(histogram.counts(), [low, values.len() as u64 - low]);
    }
}

#[test]
fn both_factors_of_a_product_fuse_it() {
    let text = "fn relu(x: f32) -> f32 { return max(x, 0.0); } fn twice(x: f32) -> f32 { return x + x; }";
    let relu = function(text, "relu").with_cpu(|x: f32| x.max(0.0)).unwrap();
    let twice = function(text, "twice").with_cpu(|x: f32| x + x).unwrap();
    let small = |seed, len| Vec::from_iter(words(seed, len, 9).into_iter().map(|n| n as f32 - 4.0));
    for (m, k, n) in [(5, 7, 3), (8, 12, 16), (37, 22, 1), (1, 13, 10)] {
        let (a, b) = (small(7, m * k), small(8, k * n));
        let entry = |at: usize| (0..k).map(|i| a[at / n * k + i].max(0.0) * 2.0 * b[at % n * k + i]).sum::<f32>();
        for ctx in all_contexts() {
            let a = relu.apply(ctx.array(&a).unwrap().reshape([m, k]).unwrap()).unwrap();
            let b = twice.apply(ctx.array(&b).unwrap().reshape([n, k]).unwrap().transpose().unwrap()).unwrap();
            assert_eq!(read::<f32>(a.matmul(&b)), Vec::from_iter((0..m * n).map(entry)), "{m} {k} {n}");
        }
    }
    let ctx = request(Device::Gpu).wait().unwrap();
    let x = ctx.array(small(9, 64)).unwrap().reshape([8, 8]).unwrap();
    relu.apply(&x).unwrap().matmul(twice.apply(&x).unwrap()).unwrap();
    assert_eq!(ctx.counters().dispatches, 1);
}

#[test]
fn it_reads_and_writes_textures() {
    use treefold::wgpu::{self, TextureUsages as Usages};
    let (device, _) = gpu().wgpu_device().unwrap();
    let texture = device.create_texture(&wgpu::TextureDescriptor {
        label: None,
        size: wgpu::Extent3d { width: 7, height: 5, depth_or_array_layers: 1 },
        mip_level_count: 1,
        sample_count: 1,
        dimension: wgpu::TextureDimension::D2,
        format: wgpu::TextureFormat::R32Uint,
        usage: Usages::TEXTURE_BINDING | Usages::STORAGE_BINDING | Usages::COPY_DST,
        view_formats: &[],
        texture_binding_view_dimension: None,
    });
    let values = words(10, 35, u32::MAX);
    let image = gpu().array(&values).unwrap().reshape([5, 7]).unwrap();
    scrambling().apply((image, 1)).unwrap().write_to_texture(&texture).unwrap();
    let again = scrambling().apply((gpu().array_from_texture(&texture).unwrap(), 2));
    assert_eq!(read::<u32>(again), Vec::from_iter(values.iter().map(|&x| scramble(scramble(x, 1), 2))));
}

#[test]
fn it_is_called_only_for_elements_that_have_a_value() {
    // A GPU would take minutes over `u32::MAX`, and Mesa would end this loop and all that follow it early.
    let text = "fn slow(n: u32) -> u32 { var x = 1u; for (var i = 0u; i < n; i++) { x = x * 3u + i; } return x; }";
    let slow = |n: u32| {
        assert!(n < 20);
        (0..n).fold(1u32, |x, i| x.wrapping_mul(3).wrapping_add(i))
    };
    let (f, mut values) = (function(text, "slow").with_cpu(slow).unwrap(), words(11, 1004, 20));
    values[1001..].fill(u32::MAX);
    let expected = Vec::from_iter(values[..1001].iter().map(|&n| slow(n)));
    let total = expected.iter().map(|&x| u64::from(x)).sum::<u64>();
    for ctx in all_contexts() {
        let x = ctx.array(&values).unwrap();
        let before_the_end = f.apply(x.slice(s![..1001]).unwrap()).unwrap();
        assert_eq!(before_the_end.sum().to_array().unwrap().sum().wait(), Ok(total.into()));
        let reversed = f.apply(x.flip(0).unwrap().with_nodata(u32::MAX).unwrap()).unwrap();
        assert_eq!(reversed.has_value().unwrap().sum().wait(), Ok(1001));
        assert_eq!(read::<u32>(reversed.filled(0).unwrap().flip(0)), [&expected[..], &[0; 3]].concat());
    }
}

#[test]
fn the_masks_of_all_operands_count() {
    for ctx in both_sides() {
        let x = ctx.array(&[1u32, 0, 3, 4]).unwrap().reshape([2, 2]).unwrap().with_nodata(0).unwrap();
        let salts = ctx.array(&[5u32, 6]).unwrap().with_mask(ctx.array(&[false, true]).unwrap()).unwrap();
        assert_eq!(read::<u32>(scrambling().apply((x, salts)).unwrap().filled(0)), [0, 0, 0, scramble(4, 6)]);
    }
}

#[test]
fn names_are_the_users_own() {
    // Names of ours, of WGSL's and of the other text's, as functions, types, members and locals, and in comments.
    let text = "
        /* alias Quad = f32; /* @binding(3) var<uniform> x: u32; */ */
        struct State { helper: u32, Quad: u32, x: vec2u }
        const x = 5u; // fn main() {
        const LANES = array(x, 2u);
        fn helper(state: State) -> u32 { let antialias = state.helper; return antialias + state.Quad + state.x.x; }
        fn select(a: u32) -> u32 { return a * LANES[a & 1u]; }
        fn größe(größe: u32) -> u32 { return größe + 1u; }
        fn main(source: u32) -> u32 { let Quad = select(source); return größe(helper(State(Quad, x, vec2(source)))); }";
    let main = |x: u32| x.wrapping_mul([5, 2][x as usize & 1]).wrapping_add(x).wrapping_add(6);
    let values = words(12, 50, u32::MAX);
    let inner = scrambling().apply((gpu().array(&values).unwrap(), 1)).unwrap();
    let outer = function(SCRAMBLE, "helper").apply(function(text, "main").apply(inner).unwrap()).unwrap();
    let expected = values.iter().map(|&x| main(scramble(x, 1))).map(|x| x ^ (x >> 15));
    assert_eq!(outer.reduce_with(&reduction(XOR)).wait(), Ok(xor(expected).into()));
}

/// Such a name would change what a user's text means.
#[test]
fn no_shader_of_ours_hides_a_name_of_wgsl() {
    let (mut folders, mut names) = (vec![concat!(env!("CARGO_MANIFEST_DIR"), "/shaders").into()], Vec::new());
    while let Some(folder) = folders.pop() {
        for path in std::fs::read_dir::<std::path::PathBuf>(folder).unwrap().map(|entry| entry.unwrap().path()) {
            let Ok(text) = std::fs::read_to_string(&path) else {
                folders.push(path);
                continue;
            };
            let declarations = text.lines().filter_map(|line| {
                let line = line.split_once("var<").and_then(|(_, rest)| rest.split_once("> ")).map_or(line, |it| it.1);
                ["fn ", "const ", "struct ", ""].iter().find_map(|keyword| line.strip_prefix(keyword))
            });
            let first_word = |line: &str| line.split(['(', ':', ' ']).next().map(String::from);
            names.extend(declarations.filter_map(first_word));
        }
    }
    names.retain(|name| name.starts_with(char::is_alphabetic) && !name.contains('$') && name != "alias");
    assert!(names.len() > 500);
    names.retain(|name| {
        let error = cpu().wgsl_function(&format!("fn probe() {{ {name}(); }}"), "probe").wait().unwrap_err();
        !["no definition in scope", "sees only its operands"].iter().any(|unknown| error.to_string().contains(unknown))
    });
    assert_eq!(names, [""; 0]);
}

#[test]
fn wrong_operands_and_closures_are_refused() {
    let (f, x) = (scrambling(), cpu().array(&[1u32, 2]).unwrap());
    for (outcome, message) in [
        (f.apply(&x), "invalid argument: `scramble` takes 2 operands, not 1"),
        (f.apply((1, 2)), "invalid argument: an operation needs an array, not only scalars"),
        (f.apply((&x, x.cast_to(DType::I8).unwrap())), "operand 2 of `scramble` is uint32, not int8; cast it first"),
        (f.apply((&x, -1)), "-1 is outside the range of uint32"),
        (f.apply((&x, cpu().array(&[1u32, 2, 3]).unwrap())), "the shapes [2] and [3] do not broadcast"),
        (f.apply((&x, gpu().array(&[1u32]).unwrap())), "different contexts"),
        (f.with_cpu(|x: f32| x).and_then(|f| f.apply(&x)), "(uint32, uint32) -> uint32, and its closure is (float32)"),
    ] {
        let error = outcome.unwrap_err().to_string();
        assert!(error.contains(message), "{error}");
    }
}

#[test]
fn aliases_and_attributes_keep_their_meaning() {
    let text = "
        alias Word = u32; alias Pair = vec2<Word>; alias Hidden = u32;
        const off = 3u; const n = 2u; alias Row = array<u32, n>;
        fn second(n: u32) -> u32 { var row: Row; row[1] = n; return row[1]; }
        @diagnostic(off, derivative_uniformity)
        fn f(x: Word) -> Hidden { let Hidden = Pair(second(x), off) + Pair(); return Hidden.x * Hidden.y; }";
    let values = words(11, 100, 1000);
    let found = read::<u32>(function(text, "f").apply(crate::support::gpu().array(&values).unwrap()));
    assert_eq!(found, Vec::from_iter(values.iter().map(|x| 3 * x)));
}
