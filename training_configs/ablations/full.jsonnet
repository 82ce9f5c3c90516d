// Tables 4, 5 and 7: the full model.
(import '../hotpot_bfr.jsonnet')
