# An Evenhand audit. Run it with: evenhand audit --spec FILE
# The source is found from this file's folder. An empty value means the default.
format: 1
source:
group: [origin]
decision: flagged
outcome: fraud
where:
reference:
groups:
population: everyone
compare: pairs
score:
adverse:
order:
by: district
versus: mismatch
threshold:
features:
group_probabilities:
area:
outcome_sensitivity:
outcome_specificity:
unverified_odds:
given:
graph:
doubtful:
objectionable:
evidence: diagnostic
confounders: [district]
predictors: [irregular_work]
randomized: false
blank_as_level:
counts:
weights:
cluster:
verified_by:
error: both
tolerance: 0.04
ratio_tolerance: 1.25
level: 0.95
explain: true
labels: {decision: flagged for fraud}
min_group_size: 10
seed: 0
selected:
innocent:
draws:
encoding:
sheet:
decimal:
blanks:
categorical:
ignore_case: false
