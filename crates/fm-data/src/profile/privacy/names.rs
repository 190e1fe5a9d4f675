//! What a column's name says about its values.

/// Whom a row is about.
const SUBJECTS: &str = "account acct applicant borrower candidate cardholder claimant client \
    cliente cust customer donor emp employee guest holder household insured kd klant kunde kunden \
    member mitarbeiter mrn nhs paciente participant passenger pat patient patienten person player \
    policyholder pupil respondent ssn student subject subscriber tenant user visitor";
/// Other people whom a row may name, and names in other languages.
const PEOPLE: &str = "apellido approver arzt assigned assignee author beneficiary by cashier \
    clerk clinician cognome doctor kin manager nazwisko nom nurse payee physician prenom recipient \
    rep representative reviewer salesperson sender supervisor surgeon teacher technician";
/// These may also be followed by a kind of person, or a firm.
const PARTIES: &str = "agent buyer contact courier driver father mother operator owner provider \
    seller spouse";
/// Ways to reach or to identify a person.
const DETAILS: &str = "addr address adresse bic card cell cellphone email fax iban imei ip \
    licence license login mail mobile msisdn passport password phone plate street tel telefon \
    telefono telephone";
/// What stands before `name` in a part of a person's name.
const NAME_PARTS: &str =
    "display family first fore full given last maiden middle nach nick sur vor";
/// The words of a column of family names, of given names, and of telephone numbers.
const FAMILY_NAMES: &str =
    "apellido cognome family last lastname maiden nach nazwisko nom sur surname";
const GIVEN_NAMES: &str = "first fore given middle nick prenom vor";
const TELEPHONES: &str = "cell cellphone fax mobile msisdn phone tel telefon telefono telephone";
/// Things and places, which are nobody's secret.
const THINGS: &str = "airline airport article borough branch brand campaign carrier category city \
    class country county course currency department dept destination diagnosis district flight \
    item job location make model neighborhood neighbourhood occupation origin plan product \
    province region route school sensor shop site sku species state station store team title \
    town type version ward warehouse zone";
/// What is numbered one by one.
const RECORDS: &str = "booking case claim contract invoice order policy receipt record ref \
    reference serial ticket tracking transaction";
const KEY_ENDINGS: &str = "guid id identifier key uuid";
const NUMBER_ENDINGS: &str = "code no nr num number nummer";
/// These say which of several details is meant.
const QUALIFIERS: &str = "home line primary private secondary to work";
const MEASURES: &str = "age amount area assets avg balance budget bytes cost count debt distance \
    duration gdp income mean n of per population price profit revenue salary sales score size \
    sum time timestamp total value views volume wage weight";
/// Numbers and dates that a person has one of.
const FACTS: &str = "birth birthdate birthday born dob geb geburtsdatum gehalt hired income \
    nacimiento naissance salaire salario salary sueldo wage";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The person whom the row is about.
    Subject,
    /// Another person, or a part of a name.
    Person,
    /// Another person, or only a kind of one.
    Party,
    /// A telephone number, an address or the like.
    Detail,
    /// A key of something else.
    Key,
    /// A product, a place or the like.
    Thing,
    Unknown,
}

pub struct Name {
    words: Vec<String>,
    pub role: Role,
    /// Whether it goes on to say that the values are keys or names, as `patient_id` does.
    pub is_explicit: bool,
}

/// Whether `word` is in the space-separated `list`.
pub fn is_in(word: &str, list: &str) -> bool {
    list.split(' ').any(|listed| listed == word)
}

impl Name {
    pub fn new(name: &str) -> Self {
        let words = words_of(name);
        let mut rest: Vec<&str> = words.iter().map(String::as_str).collect();
        rest.retain(|word| !is_in(word, QUALIFIERS));
        let ending = rest.pop_if(|word| is_ending(word));
        // `id_customer` and `name_of_patient` have theirs in front.
        let ending = ending.or(rest.first().copied().filter(|word| ["id", "name"].contains(word)));
        let role = match (rest.last().copied(), ending) {
            (None, Some("name")) => Role::Subject,
            (Some(head), Some("name")) if is_in(head, NAME_PARTS) => Role::Person,
            (Some(head), _) if is_in(head, SUBJECTS) => Role::Subject,
            (Some(head), _) if is_in(head, PEOPLE) => Role::Person,
            (Some(head), _) if is_in(head, PARTIES) => Role::Party,
            (Some(head), _) if is_in(head, DETAILS) => Role::Detail,
            (Some(head), _) if is_in(head, THINGS) => Role::Thing,
            (Some(head), Some(_)) if is_in(head, RECORDS) => Role::Key,
            (_, Some(ending)) if !is_in(ending, NUMBER_ENDINGS) => Role::Key,
            _ => Role::Unknown,
        };
        // A `customer_code` may be a kind of customer, and a bare `name` that of a species.
        let is_explicit = ending.is_some_and(|ending| ending != "code") && !rest.is_empty();
        Self { role, is_explicit, words }
    }

    fn has_any(&self, list: &str) -> bool {
        self.words.iter().any(|word| is_in(word, list))
    }

    /// Whether the values are counted or measured.
    pub fn is_measure(&self) -> bool {
        self.has_any(MEASURES)
            || self.is_fact()
            || self.words.first().is_some_and(|word| is_in(word, NUMBER_ENDINGS))
    }

    /// Whether `cell` repeats one of its words, as the `customer` `Loyal Customer` does.
    pub fn is_echoed_by(&self, cell: &str) -> bool {
        cell.contains(' ') && self.has_any(&cell.to_lowercase())
    }

    /// Whether it holds family names or else given names, if it says so.
    pub fn name_part(&self) -> Option<bool> {
        let is_family = self.has_any(FAMILY_NAMES);
        (is_family != self.has_any(GIVEN_NAMES)).then_some(is_family)
    }

    pub fn is_telephone(&self) -> bool {
        self.has_any(TELEPHONES)
    }

    /// Whether each person has one such value, as with a date of birth.
    pub fn is_fact(&self) -> bool {
        self.has_any(FACTS)
    }

    /// Whether any of its words is a personal detail, as in `email_backup`.
    pub fn mentions_detail(&self) -> bool {
        self.has_any(DETAILS)
    }
}

fn is_ending(word: &str) -> bool {
    word == "name" || is_in(word, KEY_ENDINGS) || is_in(word, NUMBER_ENDINGS)
}

/// The lower-case words of a name such as `CustomerID`, `e-mail_address2` or `patnum`.
fn words_of(name: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut was_lower = false;
    for letter in name.chars() {
        if was_lower && letter.is_uppercase() {
            spaced.push(' ');
        }
        spaced.push(letter);
        was_lower = letter.is_lowercase();
    }
    let lower = spaced.to_lowercase();
    let words = lower.split(|letter: char| !letter.is_alphabetic()).flat_map(parted);
    words.filter(|word| !word.is_empty()).map(Into::into).collect()
}

/// A known word and the ending that is joined to it, or else `word` and nothing.
fn parted(word: &str) -> [&str; 2] {
    let lists = [SUBJECTS, PEOPLE, PARTIES, DETAILS, NAME_PARTS, THINGS, RECORDS];
    let mut cuts = word.char_indices().map(|(at, _)| word.split_at(at));
    cuts.find(|(head, tail)| is_ending(tail) && lists.iter().any(|list| is_in(head, list)))
        .map_or([word, ""], Into::into)
}
