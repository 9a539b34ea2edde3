//! What shaders compute, what a schedule changes, and what is counted.

use std::collections::HashSet;

use super::{INVOCATIONS, program, run, schedules};
use crate::{Counts, Schedule};

/// Invocation `i` leaves `expected(i)` in `out[i]`, under every schedule.
#[track_caller]
fn assert_computes(declarations: &str, body: &str, expected: impl Fn(u32) -> u32) {
    let program = program(declarations, body).unwrap();
    let expected: Vec<_> = (0..INVOCATIONS).map(expected).collect();
    for schedule in schedules() {
        assert_eq!(run(&program, 1, schedule).unwrap().0[..expected.len()], expected, "{schedule:?}: {body}");
    }
}

/// The different results of a shader under all schedules.
fn results(declarations: &str, body: &str) -> usize {
    let program = program(declarations, body).unwrap();
    schedules().map(|schedule| run(&program, 2, schedule).unwrap().0).collect::<HashSet<_>>().len()
}

#[test]
fn divergent_loops_calls_and_switches() {
    let steps = "fn steps(start: u32, count: ptr<function, u32>) -> u32 {
        var n = start;
        loop {
            if n <= 1u { return 7u; }
            if n > 200u { break; }
            if n % 2u == 0u { n /= 2u; continue; }
            n = 3u * n + 1u;
            continuing { *count += 1u; }
        }
        return n;
    }";
    assert_computes(steps, "var count = 0u; let end = steps(i, &count); out[i] = 1000u * end + count;", |mut n| {
        let mut count = 0;
        while (2..=200).contains(&n) {
            (n, count) = (if n % 2 == 0 { n / 2 } else { 3 * n + 1 }, count + 1);
        }
        1000 * if n <= 1 { 7 } else { n } + count
    });
    let switch = "var x = 1u;
        switch i % 6u { case 0u, 2u { x = 5u; } case 1u, default { x = 6u; } case 3u { if i > 9u { break; } x = 7u; } }
        out[i] = x;";
    assert_computes("", switch, |i| [5, 6, 5, if i > 9 { 1 } else { 7 }, 6, 6][i as usize % 6]);
    let fresh = "for (var k = 0u; k < i; k++) { var sum: u32; sum += k; out[i] += sum; }";
    assert_computes("", fresh, |i| (0..i).sum());
}

#[test]
fn variables_indexed_at_run_time() {
    let pairs = "struct Pair { a: u32, b: vec3<u32> } var<private> own: array<Pair, 4>;";
    let body = "own[1].b.y = 9u; own[i % 4u].b[i % 3u] += i; out[i] = own[1].b.y + own[i % 4u].a;";
    assert_computes(pairs, body, |i| if i % 12 == 1 { 9 + i } else { 9 });
}

#[test]
fn the_corners_of_arithmetic() {
    type Expected = fn(u32) -> u32;
    let cases: [(&str, Expected); 9] = [
        ("100u / (i % 3u) + 100u % (i % 3u)", |i| [100, 100, 50][i as usize % 3]),
        ("u32((i32(i) - 32) >> 2u)", |i| (i as i32 - 32).div_euclid(4) as u32),
        ("u32(firstLeadingBit(i32(i % 4u) - 2))", |i| [0, !0, !0, 0][i as usize % 4]),
        ("u32(extractBits(i32(i), 1u, 2u))", |i| [0, 1, -2, -1][i as usize / 2 % 4] as u32),
        ("u32(i32(f32(i) * 1e10))", |i| if i == 0 { 0 } else { 2_147_483_520 }),
        ("u32(round(f32(i % 4u) + 0.5))", |i| [0, 2, 2, 4][i as usize % 4]),
        ("u32(unpack2x16float(pack2x16float(vec2(0.5, f32(2048u + i % 4u)))).y)", |i| {
            [2048, 2048, 2050, 2052][i as usize % 4]
        }),
        ("u32((u64(i) * 0x180000000lu) >> 32u)", |i| 3 * i / 2),
        ("dot(vec3(i), vec3(1u, 2u, 3u)) + dot4U8Packed(i * 0x101u, 0x0203u)", |i| 11 * i),
    ];
    for (expression, expected) in cases {
        assert_computes("", &format!("out[i] = {expression};"), expected);
    }
}

#[test]
fn subgroup_operations_see_only_the_lanes_that_are_there() {
    let body = "let lane = subgroupExclusiveAdd(1u);
        let width = subgroupAdd(1u);
        var right = subgroupShuffleXor(lane, 1u) == (lane ^ 1u) && subgroupMax(lane) == width - 1u;
        let below = subgroupShuffleUp(lane, 1u);
        right &= lane == 0u || below == lane - 1u;
        if lane % 2u == 1u {
            let votes = subgroupBallot(lane != 1u);
            right &= subgroupBroadcastFirst(lane) == 1u && subgroupInclusiveAdd(2u) == lane + 1u;
            right &= dot(countOneBits(votes), vec4(1u)) == width / 2u - 1u && (votes.x & 15u) == 8u;
        }
        out[i] = u32(right);";
    assert_computes("", body, |_| 1);
}

#[test]
fn cooperative_matrices_multiply_in_either_layout() {
    let declarations = "enable wgpu_cooperative_matrix; var<workgroup> sh: array<f32, 64 * 64>;";
    let body = "sh[i] = f32(i);
        workgroupBarrier();
        let pitch = 8u;
        let a = coopLoadT<coop_mat8x8<f32, A>>(&sh[0], pitch);
        let b = coopLoad<coop_mat8x8<f32, B>>(&sh[0], pitch);
        let own = 64u + 64u * subgroupMin(i);
        coopStoreT(coopMultiplyAdd(a, b, coop_mat8x8<f32, C>()), &sh[own], pitch);
        workgroupBarrier();
        out[i] = u32(sh[64u + i]);";
    assert_computes(declarations, body, |i| (0..8).map(|k| (i / 8 * 8 + k) * (i % 8 * 8 + k)).sum());
}

#[test]
fn a_shader_that_relies_on_an_order_or_a_width_gives_other_results() {
    let counter = "var<workgroup> n: atomic<u32>;";
    let cleared = "if i == 0u { atomicStore(&n, 0u); } workgroupBarrier();";
    assert_eq!(results(counter, &format!("{cleared} atomicAdd(&n, i); out[id.x] = workgroupUniformLoad(&n);")), 1);
    assert!(results(counter, &format!("{cleared} out[id.x] = atomicAdd(&n, 1u);")) > 6);
    // A weak exchange, with no second try.
    let words = "var<workgroup> sh: array<atomic<u32>, 64>;";
    let once = "atomicStore(&sh[i], 0u); out[id.x] = u32(atomicCompareExchangeWeak(&sh[i], 0u, 1u).exchanged);";
    assert!(results(words, once) > 1);
    assert_eq!(results("", "out[id.x] = subgroupAdd(1u);"), 5);
    // That neighbours share a subgroup, and that the first lane has one below it.
    assert!(results("", "out[id.x] = subgroupShuffleXor(i, 1u);") > 6);
    assert!(results("", "out[id.x] = subgroupShuffleUp(0u, 1u);") > 6);
}

#[test]
fn workgroups_run_in_any_order() {
    let text = "@group(0) @binding(0) var<storage, read_write> last: atomic<u32>;
        @compute @workgroup_size(1)
        fn main(@builtin(workgroup_id) id: vec3<u32>) { atomicExchange(&last, id.x); }";
    let program = crate::Program::new(text).unwrap();
    let last = |shuffle| run(&program, 4, Schedule { width: 4, shuffle }).unwrap().0[0];
    assert_eq!(last(None), 3);
    assert_eq!((0..32).map(Some).map(last).collect::<HashSet<_>>().len(), 4);
}

#[test]
fn counts_leave_out_what_a_compiler_would_and_charge_idle_lanes() {
    let declarations = "const OFF = false; var<workgroup> sh: array<u32, 64>; var<workgroup> n: atomic<u32>;";
    // One operation each for the address, the product, the comparison and the sum.
    let body = "let unused = i * 5u;
        sh[i] = out[i] * 3u + 0u;
        if OFF { out[i] = i / 7u; }
        if i == 0u { atomicStore(&n, 0u); atomicAdd(&n, 1u); out[i] = sh[i] + i; }";
    let (_, counts) = run(&program(declarations, body).unwrap(), 1, Schedule { width: 32, shuffle: None }).unwrap();
    let expected =
        Counts { operations: 3 * 64 + 32, bytes_read: 256, bytes_written: 4, workgroup_bytes: 256 + 8, atomics: 1 };
    assert_eq!(counts, expected);
}
