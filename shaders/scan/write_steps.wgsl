// Writes four steps one after another.

fn write_four(path: Path, a: State, b: State, c: State, d: State) {
    let second = next(path);
    let third = next(second);
    let fourth = next(third);
    emit(path.output, is_live(path), a);
    emit(second.output, is_live(second), b);
    emit(third.output, is_live(third), c);
    emit(fourth.output, is_live(fourth), d);
}
