//! What the analysis must be able to establish, and what it must leave alone.

use ovir_facts::{Abstract, Facts};
use ovir_ir::{LibraryFn, Prim, Scalar, Term, term};

const I8: Scalar = Scalar::Int(8);
const I64: Scalar = Scalar::Int(64);
const F64: Scalar = Scalar::F64;

fn of_any_two(term: Term) -> Facts {
    term.eval(&mut Abstract, &[(Facts::unknown(I64), I64); 2], I64)
}

#[track_caller]
fn established(condition: Term) {
    assert_eq!(of_any_two(condition).as_constant(), Some(1));
}

fn float(value: f64) -> (Facts, Scalar) {
    (Facts::constant(F64, value.to_bits()), F64)
}

#[test]
fn bounds_and_bits_inform_each_other() {
    established(term!((Ult (UMin a 40) 64)));
    established(term!((Eq (And (UMin a 40) 64) 0)));
    established(term!((Slt ones (And a 31))));
    established(term!((not (Eq (Or a 1) 0))));
    established(term!((Eq (And (Mul a 4) 3) 0)));
    established(term!((Eq (And (Add (Shl a 3) 5) 7) 5)));
    established(term!((Eq (LShr (URem a 8) 3) 0)));
    established(term!((Ult (Popcount a) 65)));
    established(term!((not (Eq (UMax a 1) 0))));
    assert_eq!(of_any_two(term!((And a 31))).unsigned_bounds(), (0, 31));
    assert_eq!(of_any_two(term!((SRem a 10))).signed_bounds(), (-9, 9));
    assert_eq!(of_any_two(term!((SDiv (And a 255) (And b 7)))).signed_bounds(), (0, 255));
    assert_eq!(of_any_two(term!((Select (Eq a b) 3 ones))).signed_bounds(), (-1, 3));
    assert_eq!(of_any_two(term!((Ult (URem a b) b))).as_constant(), None);
}

#[test]
fn extensions_keep_their_operands_range() {
    let extend = |term: Term| term.eval(&mut Abstract, &[(Facts::unknown(I8), I8)], I64);
    assert_eq!(extend(term!((UResize a))).signed_bounds(), (0, 255));
    assert_eq!(extend(term!((SResize a))).signed_bounds(), (-128, 127));
}

#[test]
fn a_counter_below_its_bound_steps_without_wrapping() {
    let counter = Facts::signed_range(I64, 0, i64::MAX - 1).unwrap();
    let next = term!((Add a 1)).eval(&mut Abstract, &[(counter, I64)], I64);
    assert_eq!(next.signed_bounds(), (1, i64::MAX));
}

#[test]
fn empty_ranges_and_contradictions_give_none() {
    assert_eq!(Facts::signed_range(I8, 5, 4), None);
    assert_eq!(Facts::signed_range(I8, 200, 300), None);
    assert_eq!(Facts::unsigned_range(I8, 256, 300), None);
    assert_eq!(Facts::signed_range(I8, i64::MIN, i64::MAX), Some(Facts::unknown(I8)));
    assert_eq!(of_any_two(term!((Or a 8))).meet(&Facts::unsigned_range(I64, 0, 3).unwrap()), None);
    assert_eq!(float(0.0).0.meet(&float(-0.0).0), None);
    assert_eq!(float(f64::NAN).0.meet(&float(-f64::NAN).0), Some(float(f64::NAN).0));
}

#[test]
fn floats_fold_only_where_machines_agree() {
    const EXP: Prim = Prim::Library(&LibraryFn { name: "exp", eval: |x, _| x.exp() });
    let fold = |term: Term, a, b| term.eval(&mut Abstract, &[a, b], I64).as_constant();
    assert_eq!(fold(term!((FAdd a b)), float(1.0), float(2.0)), Some(3f64.to_bits()));
    assert_eq!(fold(term!((FDiv a b)), float(0.0), float(0.0)), None);
    assert_eq!(fold(term!(({ EXP } a)), float(1.0), float(1.0)), None);
    assert_eq!(fold(term!((Bitcast a)), float(f64::NAN), float(1.0)), None);
    assert_eq!(fold(term!((FLt a b)), (Facts::unknown(F64), F64), float(f64::NAN)), Some(0));
}
