"""Spell a column's name out in plain words, however it was abbreviated or run together."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Container, Iterable, Mapping

_SHORT_FORMS = """
    account: acct acc accnt | address: addr | age: edad | amortization: amort amrtzn amrt | amount: amt amnt
    annual: ann | applicant: app appl applcnt apl | application: appln applic | appraised: appr apprsd
    african american: afam | average: avg | balance: bal blnc | bankruptcy: bk bankr bkrpt bnkrpt bky
    birth: dob yob bday brth bdate | borrower: borr bor brwr bo borrwr bwr brw | branch: brnch | business: bus biz
    channel: chnl chan | charge off: chargeoff chgoff chrgoff | citizenship: ctzn ctznshp
    cltv: ocltv hcltv tltv htltv comltv | co applicant: coapp coappl | co borrower: cobor coborr cob cbor
    code: cd cde | collection: coll colls | condominium: condomin | count: cnt ct | country: cntry ctry
    county: cnty | credit: cred crdt cr | credit line age: clage | credit score: cscore crscore
    current: cur curr crnt | current ltv: eltv mtmltv | customer: cust | date: dt dte | day: dys
    debt income: debtinc | default: dflt def | delinquency: delinq dlq delq dq dlnq dlqncy deliq
    dependent: deps depend depnd | derogatory: derog | disability: disab | document: doc docs
    dti: odti pirat dir | employment: emp empl employ | ethnicity: eth ethn | family: fam fmly
    first: frst fst | first name: fname | first time home buyer: fthb fthm | flag: flg fl
    forbearance: forb fb | foreclosure: fc fcl forecl fcls | gender: gndr gend | hispanic: hisp
    history: hist | household: hh hhld | housing ratio: hirat | income: inc incm | indicator: ind
    inquiry: inq inqs enquiry enq | interest: int intr | language: lang lng | last: lst | last name: lname
    length: len lngth | loan: ln | ltv: oltv lvrat lvr | marital: mrtl marit | marital status: mstatus marstat
    maturity: matr mat mtrty | modification: mod | month: mth mths mo mos mnth mon mnths
    mortgage: mtg mort mtge mrtg | name: nm | national: natl nat | number: num nbr nb nr n
    number of credit line: clno | number of inquiry: ninq | occupancy: occ occpy occup | original: orig orgn org
    outstanding: out outstd | payment: pmt pymt pymnt paymt pmnt | percent: pct perc percentage pcnt
    preferred: pref | previous: prev prv | principal: prin prncp princ prncpl | product: prod | property: prop prpty
    public: pub | purpose: purp | rate: rt rte | reason: rsn | record: rec | religion: relig rlgn
    remaining: rem rmng remain | reporting: rpt rptg | reserve: rsrv rsv | revolving: revol rev rvlv
    score: scr scor scoreb scorec | self employed: selfemp | servicer: svcr srvcr | sex: sexo sx | status: stat sts stts
    term: trm | total: tot ttl | trade: tl tr trd tradeline | type: typ | unit: unt | utilization: util utilisation
    value: val | weight: wt wgt wght | year: yr yrs | year on job: yoj | zero balance: zb
    delinquency count: delinquencies | default count: defaults | foreclosure count: foreclosures
    marital status: marstatus mstat | national origin: natorig natlorig
    postal: pincode plz | co borrower: coborrower cosigner | last name: sname | familial: famil
    group: grp | government: gov govt | mark to market: mtm | coverage: cov cvg | final weight: fnlwgt
    number of child: nchild nchildren nkid nkids ndep ndeps | geography: geo | english: esl | birth: brthdt
    scheduled: schd sched | service: serv svc | unscheduled: unschd | amortization: amtz ammortization
    to date: ytd ltd itd mtd qtd | last paid installment: lpi ddlpi | next payment due date: npdd | next: nxt
    recovery: recov rcvry rcvy recvry | received: rcvd recd recvd | liquidation: liq liqd lqdtn | charge: chg chrg
    write off: wrtoff woff | prepayment: ppmt prepmt ppay | paid in full: pif | escrow: esc escr | suspense: susp
    curtailment: curt crtlmnt | beginning: beg bop som | ending: eom eop | loss mitigation: lossmit lmit
    deed in lieu: dil | notice of default: nod | broker price opinion: bpo | promise to pay: ptp | through: thru
    foreclosure: frcl frcls fclsr foreclose | forbearance: forbear frbrnc fbr | deferred: defer dfrd defrd
    modification: modif mdfctn | remaining principal balance: rpb | loan age: wala | outstanding: os outst outs
    updated: upd updt | refreshed: refr | cumulative: cum cuml | arrear: arr arrs | disposition: disp dispo
    repossession: repo | adjustment: adj | installment: instl instal instalment | accrued: accr | actual: actl
    proceed: procs | repurchase: repurch repch | miscellaneous: misc | write off: writtenoff | employer: empr
    delinquency: deliquency | american indian: aian | pacific islander: nhpi nhopi aapi | black: blk | white: wht
    majority minority: mmct mmt mbht mhct | latitude: lati | longitude: lon | military: mil mltry | manager: mgr
    description: descr | mitigation: mit | transfer: xfer trnsfr | corporate: corp | advance: adv
    housing: hsg hous | beginning: bgn bom
"""
ABBREVIATIONS = {
    short: words.strip()
    for entry in re.split(r"[|\n]", _SHORT_FORMS)
    if entry.strip()
    for words, shorts in [entry.split(":")]
    for short in shorts.split()
}
ORDINARY_WORDS = """
    acreage arrearage average brokerage coverage footage garage leverage mileage overage package passage percentage
    shortage stage storage usage vintage marriage message manage advantage damage outage postage heritage village
    page wage trace grace terrace brace essex sussex middlesex unisex estate statement interstate capacity velocity
    electricity scarcity contract extract update candidate mandate validate consolidate corporate separate moderate
    accurate related translate template latest plate correlated inflate valid paid grid bid liquid lifetime overtime
    sometime island username percent person the and for with has primary secondary main flag indicator status type
    code group band bucket range category derived reported observed original gross net monthly annual base high low
    max min sum mean level class revolving unsecured real worse not times serious score text description self
    unique hmda impairment accumulated quality nominal transferred recovered recovery modification modified delinquent
    delinquency forbearance liquidation termination bankruptcy
""".split()  # noqa: SIM905
"""Words beyond those of the roles. Many are here so that they are not cut up: a percentage is nobody's age."""
_TWO_LETTER_PARTS = ("co", "bo", "id", "no", "of", "to", "is", "at", "in", "on", "dt", "cd", "yr", "nm", "rt")
_NOT_PLURAL = ("ss", "us", "is", "fips", "nmls", "has", "goods")
_LONGEST_WORD = 20
_MIN_CONSONANTS = 4


def _singular(word: str) -> str:
    if word in ABBREVIATIONS or len(word) < 4 or not word.endswith("s") or word.endswith(_NOT_PLURAL):
        return word
    if word.endswith("ies"):
        return word[:-3] + "y"
    return word[:-2] if word.endswith(("sses", "ches", "xes", "uses")) and word != "spouses" else word[:-1]


def _parts(word: str, vocabulary: Container[str]) -> list[str]:
    """The fewest known words that make up this one, or the word itself if none do."""
    best: dict[int, list[str]] = {0: []}
    for end in range(2, len(word) + 1):
        for start in range(max(0, end - _LONGEST_WORD), end - 1):
            part = _singular(word[start:end])
            is_known = part in _TWO_LETTER_PARTS if len(part) < 3 else part in vocabulary or part in ABBREVIATIONS
            if is_known and start in best and (end not in best or len(best[start]) + 1 < len(best[end])):
                best[end] = [*best[start], part]
    return best.get(len(word), [_singular(word)])


def without_vowels(word: str) -> str:
    """A word as data warehouses shorten it: "outstanding" is "otstndng"."""
    return word[0] + re.sub("[aeiou]", "", word[1:])


def by_consonants(words: Iterable[str]) -> dict[str, str]:
    """Each word under its shortened form, where that is long enough to tell and is no other word's."""
    spellings = defaultdict(list)
    for word in words:
        spellings[without_vowels(word)].append(word)
    return {short: found[0] for short, found in spellings.items() if len(found) == 1 and len(short) >= _MIN_CONSONANTS}


def phrase(name: str, vocabulary: Container[str], shortened: Mapping[str, str]) -> str:
    """A name as lower-case singular words: `NumOfDependents` and `numdeps` both start with "number"."""
    plain = unicodedata.normalize("NFKD", name).replace("%", " percent ").replace("#", " number ")
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", plain)
    words = []
    for word in re.findall(r"[a-z]+|\d+", spaced.lower()):
        in_full = shortened.get(word) or shortened.get(word.removesuffix("s"))
        if in_full and word not in vocabulary and _singular(word) not in ABBREVIATIONS:
            words.append(ABBREVIATIONS.get(in_full, in_full))
        else:
            words += [ABBREVIATIONS.get(part, part) for part in _parts(word, vocabulary)]
    return " ".join(words)
