// Teaches "no answer" and chains of one on derived records, then calibrates the confidence.
{
  data_loader+: {
    derive: { answer_removed: 0.11, hop_removed: 0.03, name_changed: 0.03, one_hop: 0.25 },
    hold_out: 0.05,
  },
  trainer+: { callbacks+: [{ type: 'calibrate_confidence' }] },
}
