"""The scripts that need more than splitting at spaces, as the insides of regular expressions' character classes."""

KANA = "\u3041-\u3096\u3099\u309a\u309d-\u309f\u30a1-\u30fa\u30fc-\u30ff\uff66-\uff9f"
HAN = "々〆\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af"
SOUTHEAST_ASIAN = "\u0e01-\u0eff\u1000-\u109f\u1780-\u17ff"  # Thai, Lao, Burmese and Khmer
UNSPACED = KANA + HAN + SOUTHEAST_ASIAN
HANGUL = "가-힣"

CHINESE_PARTICLES = "的了是在和也都吗嗎呢吧啊我你他她们們这這很"  # and pronouns: no pair of letters includes one
CHINESE_ONLY = "們這嗎呢麼沒很你說"  # common in Chinese, and rare in Japanese even where its encoding has them
LONGEST_JAPANESE_NAME = 12  # letters: a longer run of nouns is a headline, and of Han alone a Chinese sentence

# Punctuation that stands inside a word: the Catalan dot, Hebrew's geresh and gershayim.
WORD_JOINERS = "·׳״"
# More that stands inside a hashtag: Japanese dots and wave dashes, the Hebrew hyphen, Tibetan syllable marks.
HASHTAG_JOINERS = "・･〜～゠〃־་༌"

# Korean particles, by the sound that they follow. Several may follow one another.
_AFTER_CONSONANT = "이 은 을 과 이나 이랑 이라는 이라고 으로 으로서 으로써"
_AFTER_VOWEL = "가 는 를 와 랑"
_AFTER_VOWEL_OR_L = "로 로서 로써"
_AFTER_ANY = "의 도 만 들 에 에선 에서 에게 에게서 한테 께서 까지 부터 보다 처럼 마다 조차 마저 만큼 입니다"
CONSONANT, VOWEL, L_SOUND = 1, 2, 4
KOREAN_PARTICLES = {
    particle: sounds
    for particles, sounds in [
        (_AFTER_CONSONANT, CONSONANT | L_SOUND),
        (_AFTER_VOWEL, VOWEL),
        (_AFTER_VOWEL_OR_L, VOWEL | L_SOUND),
        (_AFTER_ANY, CONSONANT | L_SOUND | VOWEL),
    ]
    for particle in particles.split()
}
# Endings of common nouns that only look as if a particle were attached.
KOREAN_NOUN_ENDINGS = """
고양이 어린이 원숭이 호랑이 젊은이 볶이 놀이 걸이 잡이 맞이 살이 돌이 둥이 팽이 쟁이 마을 가을
노을 김정은 결과 효과 학과 주의 회의 협의 합의 논의 강의 도로 경로 통로 프로 제로 히어로
경기도 강원도 제주도 충청도 전라도 경상도 북도 남도 울릉도 반도 제도 속도 온도 습도 지도 철도 보도
시도 정도 년도 용도 강도 밀도 만족도 신뢰도 선호도 불만 비만 미만 휴가 투자가 정치가 소아과 피부과
아보카도 콜로라도 토네이도 사랑 자랑 핸들 캔들
"""
