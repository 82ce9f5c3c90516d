// All of HotpotQA's distractor setting, fetched from huggingface.co on first use.
local folder = 'hf://datasets/hotpotqa/hotpot_qa@1908d6afbbead072334abe2965f91bd2709910ab/distractor/';
{
  train_data_path: [folder + 'train-00000-of-00002.parquet', folder + 'train-00001-of-00002.parquet'],
  validation_data_path: folder + 'validation-00000-of-00001.parquet',
  trainer+: { checkpointer+: { save_every_num_batches: 1000 } },
}
