//! Train fares. Four types of test run the same functions, and each checks a different share.

/// ```
/// assert_eq!(fare::base(40), 680);
/// ```
pub fn base(kilometres: u32) -> u32 { //~ unit=checked integration=checked doc=checked system=unchecked
    200 + kilometres * 12
}

/// ```
/// println!("{}", fare::discount(680, 70));
/// ```
pub fn discount(cents: u32, age: u32) -> u32 { //~ unit=checked integration=checked doc=unchecked system=unchecked
    if age >= 65 { cents * 3 / 4 } else { cents }
}

/// ```
/// println!("{}", fare::surcharge(8));
/// ```
pub fn surcharge(hour: u32) -> u32 { //~ unit=checked integration=unchecked doc=unchecked system=unchecked
    if (7..10).contains(&hour) { 150 } else { 0 }
}

pub fn ticket(cents: u32) -> String { //~ unit=checked integration=checked doc=not-covered system=checked
    format!("fare {}.{:02}", cents / 100, cents % 100)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn prices() {
        assert_eq!((base(10), discount(400, 70), surcharge(8)), (320, 300, 150));
    }

    #[test]
    fn prints() {
        assert_eq!(ticket(305), "fare 3.05");
    }
}
