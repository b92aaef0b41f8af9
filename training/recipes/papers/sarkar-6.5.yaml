title: "Sarkar, table 6.5: the time and memory of two models against MAD"
notes: ["The thesis trained on a Tesla P100."]
base: {corpus: hatexplain, encoder: bert, learning_rate: 2.0e-5}
rows:
  RAM (GB): {metric: ram_gb}
  GPU memory (GB): {metric: gpu_gb}
  an epoch (s): {metric: epoch_seconds}
  100 posts on a GPU (s): {metric: gpu_seconds}
  100 posts on a CPU (s): {metric: cpu_seconds}
columns:
  post: {}
  token: {task: spans}
  MAD: {task: both}
paper:
  RAM (GB): [2.21, 3.39, 3.21]
  GPU memory (GB): [6.18, 6.55, 8.33]
  an epoch (s): [193.68, 178.37, 184.73]
  100 posts on a GPU (s): [3.64, 3.56, 4.76]
  100 posts on a CPU (s): [4.24, 4.91, 5.49]
