//! Small shaders, each with a known result or one fault.

mod findings;
mod results;

use crate::{Counts, Finding, Program, Schedule};

const INVOCATIONS: u32 = 64;
const WIDTHS: [usize; 6] = [4, 8, 16, 32, 64, 128];

/// A shader whose `main` is `body`, and whose one binding is `out`, with a word for each invocation of two workgroups.
fn program(declarations: &str, body: &str) -> Result<Program, Finding> {
    Program::new(&format!(
        "{declarations}
        @group(0) @binding(0) var<storage, read_write> out: array<u32>;
        @compute @workgroup_size({INVOCATIONS})
        fn main(@builtin(local_invocation_index) i: u32, @builtin(global_invocation_id) id: vec3<u32>) {{
            {body}
        }}"
    ))
}

fn run(program: &Program, workgroups: u32, schedule: Schedule) -> Result<(Vec<u32>, Counts), Finding> {
    let (mut bindings, mut counts) = ([vec![0; 8 * INVOCATIONS as usize]], Counts::default());
    program.run([workgroups, 1, 1], &mut bindings, schedule, &mut counts)?;
    Ok((bindings[0].as_chunks().0.iter().map(|&word| u32::from_le_bytes(word)).collect(), counts))
}

/// Each width, in order and shuffled.
fn schedules() -> impl Iterator<Item = Schedule> {
    WIDTHS.into_iter().flat_map(|width| [None, Some(1), Some(2)].map(|shuffle| Schedule { width, shuffle }))
}
