// A later pass reads the states that an earlier one left.

@group(0) @binding(2) var<storage> earlier_states: array<u32>;

fn state_at(at: vec4<u32>, row: vec4<u32>, live: vec4<bool>) -> State {
    return choose_state(identity(), read_states(min(at, vec4(grid.outer * grid.reduced * grid.inner - 1u))), live);
}
