//! Each fault is found under every schedule, and its mended form passes under every one.

use super::{program, run, schedules};
use crate::Fault::{self, *};
use crate::{Exemption, Program, Schedule};

const SHARED: &str = "var<workgroup> sh: array<u32, 64>;";
const COUNTER: &str = "var<workgroup> n: atomic<u32>;";
const CLEAR: &str = "if i == 0u { atomicStore(&n, 0u); }";
const MATRICES: &str = "enable wgpu_cooperative_matrix; var<workgroup> sh: array<f32, 64>;";

#[track_caller]
fn assert_verdict(program: &Program, workgroups: u32, expected: Option<Fault>) {
    for schedule in schedules() {
        let finding = run(program, workgroups, schedule).err();
        assert_eq!(finding.as_ref().map(|finding| finding.fault), expected, "{schedule:?}: {finding:?}");
    }
}

/// `body` has the fault, unless `mend` takes the place of its `#`.
#[track_caller]
fn assert_found(fault: Fault, declarations: &str, body: &str, mend: &str) {
    assert_verdict(&program(declarations, &body.replace('#', "")).unwrap(), 2, Some(fault));
    assert_verdict(&program(declarations, &body.replace('#', mend)).unwrap(), 2, None);
}

#[test]
fn races_in_workgroup_memory() {
    let barrier = "workgroupBarrier();";
    let written = "sh[i] = i; workgroupBarrier();";
    // In order, invocation 0 has written before any other reads.
    assert_found(Race, SHARED, &format!("{written} sh[i] = 1u; # out[id.x] = sh[0];"), barrier);
    assert_found(Race, SHARED, &format!("{written} out[id.x] = sh[63u - i]; # sh[i] = 0u;"), barrier);
    assert_found(Race, SHARED, "sh[i] = 1u; # sh[i ^ 1u] = 1u;", barrier);
    assert_found(Race, SHARED, &format!("{written} sh[i] = i; storageBarrier(); # out[id.x] = sh[i ^ 1u];"), barrier);
    assert_found(Race, SHARED, &format!("{written} sh[i] = 1u; _ = subgroupAdd(i); # out[id.x] = sh[0];"), barrier);
    // The writer is one of several readers.
    assert_found(Race, SHARED, &format!("{written} out[id.x] = sh[0]; # if i == 0u {{ sh[0] = 1u; }}"), barrier);
}

#[test]
fn a_store_to_a_component_may_rewrite_its_vector() {
    let pairs = "var<workgroup> sh: array<vec2<u32>, 64>;";
    assert_found(Race, pairs, "sh[i].x = 1u; # sh[i ^ 1u].y = 2u;", "workgroupBarrier();");
    assert_found(Uninitialised, pairs, "sh[i].x = 1u; # out[id.x] = sh[i].y;", "sh[i].y = 2u;");
}

#[test]
fn neighbouring_halves_are_locations_of_their_own() {
    let halves = "enable f16; var<workgroup> sh: array<f16, 64>;";
    assert_found(Race, halves, "sh[i] = 1h; # sh[i ^ 1u] = 2h;", "workgroupBarrier();");
}

#[test]
fn races_in_storage() {
    assert_found(Race, "", "out[id.x] = i; workgroupBarrier(); # _ = out[id.x ^ 1u];", "storageBarrier();");
    // No barrier orders two workgroups.
    let across = program("", "out[id.x] = i; storageBarrier(); _ = out[id.x ^ 64u];").unwrap();
    assert_verdict(&across, 1, None);
    assert_verdict(&across, 2, Some(Race));
}

#[test]
fn atomics_that_need_a_barrier() {
    let barrier = "workgroupBarrier();";
    let cleared = format!("{CLEAR} {barrier}");
    assert_found(Race, COUNTER, &format!("{cleared} {CLEAR} # atomicAdd(&n, 1u);"), barrier);
    assert_found(Race, COUNTER, &format!("{cleared} atomicMax(&n, i); # out[id.x] = atomicLoad(&n);"), barrier);
}

#[test]
fn an_exemption_allows_only_what_it_names() {
    let exempt = |declarations, body: &str, variable, exemption| {
        let mut program = program(declarations, body).unwrap();
        program.exempt(variable, exemption);
        program
    };
    let peek = format!("{CLEAR} workgroupBarrier(); atomicOr(&n, i); _ = atomicLoad(&n);");
    assert_verdict(&exempt(COUNTER, &peek, "n", Exemption::LoadDuringUpdate), 2, None);
    assert_verdict(&exempt(COUNTER, &peek, "out", Exemption::LoadDuringUpdate), 2, Some(Race));
    assert_verdict(&exempt(COUNTER, &format!("{peek} {CLEAR}"), "n", Exemption::LoadDuringUpdate), 2, Some(Race));
    assert_verdict(&exempt("", "out[0] = 7u;", "out", Exemption::RepeatedWrite), 2, None);
    assert_verdict(&exempt("", "out[0] = i;", "out", Exemption::RepeatedWrite), 2, Some(Race));
}

#[test]
fn reads_of_uninitialised_workgroup_memory() {
    let all_but_one = "if i > 0u { sh[i] = i; } # workgroupBarrier(); out[id.x] = sh[63u - i];";
    assert_found(Uninitialised, SHARED, all_but_one, "else { sh[0] = 0u; }");
    assert_found(Uninitialised, COUNTER, "# workgroupBarrier(); atomicAdd(&n, 1u);", CLEAR);
    // What one workgroup wrote is not there for the next.
    assert_found(Uninitialised, SHARED, "if id.x < 64u # { sh[i] = i; } out[id.x] = sh[i];", "|| true");
}

#[test]
fn accesses_out_of_bounds() {
    assert_found(OutOfBounds, "", "out[(id.x + 1u) #] = i;", "% arrayLength(&out)");
    assert_found(OutOfBounds, SHARED, "sh[(i32(i) - 1) #] = i;", "& 63");
    assert_found(OutOfBounds, "", "var own: array<u32, 63>; own[i #] = i;", "% 63u");
    assert_found(OutOfBounds, "", "out[id.x] = vec3(i, 1u, 2u)[i % 4u #];", "% 3u");
    // Within the variable, but outside its row.
    let rows = "var<workgroup> sh: array<array<u32, 32>, 4>;";
    assert_found(OutOfBounds, rows, "sh[i / 32u][i #] = i;", "% 32u");
    // A binding that is too short for its type.
    let text = "@group(0) @binding(0) var<uniform> u: array<vec4<u32>, 33>;
        @compute @workgroup_size(1) fn main() { _ = u[32].x; }";
    assert_verdict(&Program::new(text).unwrap(), 1, Some(OutOfBounds));
}

#[test]
fn wide_shifts() {
    assert_found(WideShift, "", "out[id.x] = 1u << (i % 33u #);", "% 32u");
    assert_found(WideShift, "", "out[id.x] = u32(u64(i) >> ((i + 1u) #));", "% 64u");
    assert_found(WideShift, "", "out[id.x] = select(0u, i >> (i #), i < 32u);", "& 31u");
    // Only the invocations that get there count.
    assert_found(WideShift, "", "if i < 33u # { out[id.x] = 1u << i; }", "- 1u");
}

#[test]
fn barriers_in_divergent_flow() {
    assert_found(Divergence, "", "if i < 32u # { workgroupBarrier(); }", "|| id.x < 1000u");
    assert_found(Divergence, "", "if i == 5u # { return; } workgroupBarrier();", "+ 64u");
    assert_found(Divergence, "", "if i < 32u # { workgroupBarrier(); } else { workgroupBarrier(); }", "* 2u");
    assert_found(Divergence, "", "for (var k = 0u; k < 2u; k++) { if k == i / 32u # { workgroupBarrier(); } }", "/ 2u");
}

#[test]
fn loops_that_mesa_would_cut_short() {
    assert_found(LongLoop, "", "for (var k = 0u; k < 66000u #; k++) { }", "- 1000u");
}

#[test]
fn faults_of_cooperative_matrices() {
    let load = "_ = coopLoad<coop_mat8x8<f32, A>>";
    let filled = "sh[i] = 1.0; workgroupBarrier(); let pitch = 8u;";
    let unordered = format!("{filled} sh[i] = 2.0; # {load}(&sh[0], pitch);");
    assert_found(Race, MATRICES, &unordered, "workgroupBarrier();");
    assert_found(OutOfBounds, MATRICES, &format!("{filled} {load}(&sh[1 #], pitch);"), "- 1");
    assert_found(Divergence, MATRICES, &format!("{filled} {load}(&sh[i #], pitch);"), "/ 64u");
}

#[test]
fn a_race_names_its_variable_and_both_lines() {
    let program = program(SHARED, "sh[i] = i;\nout[id.x] = sh[0];").unwrap();
    let message = run(&program, 1, Schedule { width: 64, shuffle: None }).unwrap_err().to_string();
    assert!(["`sh`", "line 5: sh[i] = i;", "line 6: out[id.x] = sh[0];"].iter().all(|part| message.contains(part)));
}

#[test]
fn what_cannot_run_is_refused() {
    let fault = |body| program("", body).err().map(|finding| finding.fault);
    assert_eq!(fault("out[i] = 1.5;"), Some(Invalid));
    assert_eq!(fault("out[i] = u32((mat2x2(1.0, 2.0, 3.0, f32(i)) * vec2(1.0)).x);"), Some(Unsupported));
}

#[test]
fn a_texel_is_checked_by_each_coordinate_and_for_races() {
    let textures = "@group(0) @binding(1) var from_texels: texture_2d<u32>;
        @group(0) @binding(2) var to_texels: texture_storage_2d<r32uint, write>;";
    let outcome = |body: &str| {
        let words = [64u32, 2, 1, 1].into_iter().chain(0..64 * 2 * 4);
        let texture: Vec<u8> = words.flat_map(u32::to_le_bytes).collect();
        let (mut bindings, schedule) = ([vec![0; 256], texture.clone(), texture], Schedule { width: 8, shuffle: None });
        let ran = program(textures, body).unwrap().run([1; 3], &mut bindings, schedule, &mut Default::default());
        ran.map(|()| bindings[2][16 + 5 * 16]).map_err(|finding| finding.fault)
    };
    let moved =
        |to: &str, from: &str| outcome(&format!("textureStore(to_texels, {to}, textureLoad(from_texels, {from}));"));
    assert_eq!(moved("vec2(i, 0u)", "vec2(63u - i, 0u), 0"), Ok(4 * 58));
    assert_eq!(moved("vec2(i, 0u)", "vec2(i + 1u, 0u), 0"), Err(OutOfBounds));
    assert_eq!(moved("vec2(i, 0u)", "vec2(i, 0u), 1"), Err(OutOfBounds));
    assert_eq!(moved("vec2(i, 2u)", "vec2(i, 0u), 0"), Err(OutOfBounds));
    assert_eq!(moved("vec2(i / 2u, 0u)", "vec2(i, 0u), 0"), Err(Race));
}
