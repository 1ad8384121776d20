//! Decimal numbers, read straight from a line's bytes and without rounding.

pub fn digits(text: &[u8]) -> Option<i32> {
    let (number, rest) = whole(text)?;
    number.try_into().ok().filter(|_| rest.is_empty())
}

/// The leading digits, and what follows them.
pub fn whole(text: &[u8]) -> Option<(i64, &[u8])> {
    let (mut number, mut length) = (0_i64, 0);
    for digit in text.iter().take_while(|byte| byte.is_ascii_digit()) {
        (number, length) = (number.checked_mul(10)?.checked_add(i64::from(digit - b'0'))?, length + 1);
    }
    (length > 0).then_some((number, &text[length..]))
}

/// A leading `.123` in parts of `one`, which is a power of ten, and what follows it.
pub fn fraction(text: &[u8], one: i64) -> (i64, &[u8]) {
    let [b'.' | b',', rest @ ..] = text else { return (0, text) };
    let (mut parts, mut place, mut length) = (0, one, 0);
    for digit in rest.iter().take_while(|byte| byte.is_ascii_digit()) {
        place /= 10;
        (parts, length) = (parts + i64::from(digit - b'0') * place, length + 1);
    }
    (parts, &rest[length..])
}
