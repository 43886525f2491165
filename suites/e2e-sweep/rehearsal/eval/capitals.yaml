# Easy enough for a tiny model, so that a floor on the score tells a working server from a broken one.
task: capitals
dataset_path: json
dataset_kwargs: {data_files: {test: capitals.jsonl}}
test_split: test
output_type: generate_until
doc_to_text: What is the capital of {{country}}?
doc_to_target: capital
generation_kwargs: {until: ["\n"], max_gen_toks: 12, temperature: 0}
metric_list:
  - {metric: exact_match, aggregation: mean, higher_is_better: true}
filter_list:
  - name: strict-match
    filter: [{function: regex, regex_pattern: '^The capital of \w+ is (\w+)'}, {function: take_first}]
  - name: flexible-extract
    filter: [{function: regex, regex_pattern: '\bis (?:the city of )?([A-Z]\w+)'}, {function: take_first}]
metadata: {version: 1}
