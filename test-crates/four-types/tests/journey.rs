#[test]
fn a_pensioner_travels_at_noon() {
    fare::surcharge(12);
    assert_eq!(fare::ticket(fare::discount(fare::base(50), 70)), "fare 6.00");
}
